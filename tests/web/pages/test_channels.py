import pytest
from playwright.sync_api import expect

from tests.bots.telegram_server import TelegramServer
from tests.channel_servers import Webhook
from wakeful.channels.bots import open_bot

CHINESE = {"Accept-Language": "zh"}


@pytest.fixture
def telegram():
    with TelegramServer() as server:
        yield server
    open_bot.cache_clear()


def test_chat_app_is_connected_paired_tested_and_removed(page, web, telegram, wake, eventually):
    token = telegram.options["token"]
    page.get_by_role("link", name="Channels").click()
    page.get_by_role("link", name="Telegram").click()
    page.locator("#token").fill(token)
    page.get_by_label("The server's address").fill(telegram.options["api"])
    page.get_by_role("button", name="Connect and get a code").click()
    code = page.locator("#pairing-telegram code").inner_text()
    wake.clock.advance(seconds=10, settle=False)
    eventually(lambda: telegram.listeners)
    assert 'href="/channels#channel-telegram"' in web.browser.get("/").text
    telegram.write(code, sent=wake.clock.now())
    expect(page.get_by_label("Paired accounts").locator("li")).to_have_count(1)
    expect(page.locator("main")).not_to_contain_text(code)

    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("main")).to_contain_text("telegram accepted a test message.")
    for path in ("/channels", "/channels/connect?app=telegram"):
        assert token.partition(":")[2] not in web.browser.get(path).text

    page.get_by_text("Unpair…").click()
    page.get_by_role("button", name="Unpair").click()
    expect(page.get_by_label("Paired accounts")).to_have_count(0)
    page.get_by_text("Remove…").click()
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("main")).to_contain_text("No channels yet")
    assert token not in wake.site.home.config.read_text()


def test_address_is_never_shown_again(web, submit, read):
    with Webhook() as hook:
        secret = hook.address.rpartition("/")[2]
        answers = [
            submit("/channels", do="add", name="no good!", url=hook.address),
            submit("/channels", do="add", name="phone", url=hook.address, default="on"),
            submit("/channels", do="test", name="phone"),
        ]
        assert len(hook.accepted) == 1
        hook.go_down()
        answers.append(submit("/channels", do="test", name="phone"))
    assert [answer.is_success for answer in answers] == [False, True, True, False]
    assert not any(secret in answer.text for answer in answers)
    assert web.wake.site.default_channels() == ("phone",)
    assert "Webhook 位于 127.0.0.1" in read(web.browser.get("/channels", headers=CHINESE))
