import asyncio
import logging
import subprocess
import sys
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta

import pytest

from tests.bots.feishu_server import APP_ID, BOT, ROOT, SECRET, FeishuServer, LarkServer
from tests.bots.listening import Inbox, bot_for, listening, socks_proxy, until
from wakeful.channels.bots import bot_class
from wakeful.channels.bots.bot import BotInUse
from wakeful.channels.failure import SendFailed
from wakeful.core.chats import Button, Chat, Post

pytestmark = pytest.mark.anyio

PRIVATE = Chat("oc_private")
GROUP, THREAD = Chat("oc_group", private=False), Chat("oc_group", ROOT, private=False)


@pytest.fixture
def server():
    with FeishuServer() as server:
        yield server


def ago(**span):
    return datetime.now(UTC).replace(microsecond=0) - timedelta(**span)


def away_for(*chats, **span):
    return Inbox(*chats, cursor=str(int(ago(**span).timestamp())))


def test_lark_has_its_own_hosts():
    with LarkServer() as server:
        link = bot_for(server).identify().link
    assert link == f"https://applink.larksuite.com/client/bot/open?appId={APP_ID}"
    assert bot_class("lark").usual_api == "https://open.larksuite.com"
    assert "open.larksuite.com/app" in bot_class("lark").setup()


def test_wrong_secret_is_refused_with_the_remedy(server):
    with pytest.raises(SendFailed, match="App Secret again") as caught:
        asyncio.run(bot_for(server, token="wrong").listen(Inbox()))
    assert caught.value.permanent


def test_access_token_is_kept_and_renewed_when_refused(server, bot):
    bot.send(PRIVATE, Post("one"))
    bot.send(PRIVATE, Post("two"))
    assert server.logins == 1
    server.tokens.clear()
    bot.send(PRIVATE, Post("three"))
    assert [shown.text for shown in server.shown] == ["one", "two", "three"]


def test_second_try_of_a_post_is_shown_once(server, bot):
    assert bot.send(PRIVATE, Post("hi", key="k")) == bot.send(PRIVATE, Post("hi", key="k"))
    assert len(server.shown) == 1


@pytest.mark.parametrize(
    ("markdown", "text", "bold"),
    [
        ("## **Plan**\n**注意**：a_b_c 2*3", "Plan\n\n注意：a_b_c 2*3", ["Plan", "注意"]),
        ("<at id=all></at> &amp;lt;", "<at id=all></at> &lt;", []),
        ("![chart](https://a.example/x_(1).png)", "chart (https://a.example/x_(1).png)", []),
        (r"\![a](https://a.example/)", "!a (https://a.example/)", []),
        ("<https://a.example/a_b?c=1&d=2>", "https://a.example/a_b?c=1&d=2", []),
        ("- ```\n  ![a](https://a.example/)\n  ```", "•\n\n![a](https://a.example/)", []),
        ("> ````\n> ```\n> <at id=all>\n> ````", "```\n<\u200bat id=all>", []),
        ("`` a`b ``\n\n3. x", "a`b\n\n3. x", []),
    ],
)
def test_markdown_is_drawn_without_pings_or_images(server, bot, markdown, text, bold):
    bot.send(PRIVATE, Post(markdown, markdown=True))
    [shown] = server.shown
    assert (shown.text, shown.bold, shown.pings, shown.previews) == (text, bold, False, False)


def test_text_that_grows_in_json_is_split_to_fit(server, bot):
    text = '"\\' * 6000
    for part in bot.split("", text, markdown=False):
        bot.send(PRIVATE, Post(part))
    assert "".join(shown.text.partition("\n")[2] for shown in server.shown) == text


async def test_event_is_acknowledged_only_once_it_is_stored(server, bot):
    async with listening(bot, inbox := Inbox()):
        inbox.held = Future()
        server.write("hi")
        await inbox.wait_for(1)
        assert server.unacknowledged == 1
        inbox.held.set_result(None)
        await until(lambda: server.unacknowledged == 0)


async def test_event_in_several_frames_is_joined(server, bot):
    async with listening(bot, inbox := Inbox()):
        server.write("长" * 5000)
        assert (await inbox.wait_for(1))[0].text == "长" * 5000


async def test_bots_and_other_events_are_acknowledged_and_not_heard(server, bot):
    async with listening(bot, inbox := Inbox()):
        server.write_raw("text", {"text": "beep"}, "group", "cli_other")
        server.emit("im.message.message_read_v1", {})
        await until(lambda: server.unacknowledged == 0)
    assert inbox.arrivals == []


async def test_rich_text_gives_its_words_links_and_photo(server, bot):
    server.files["img_1"] = ("", b"JPEG")
    line = [
        {"tag": "at", "user_id": "@_user_1"},
        {"tag": "text", "text": " ask "},
        {"tag": "at", "user_id": "@_user_10"},
        {"tag": "a", "text": " this", "href": "https://a.example/"},
    ]
    mentions = [
        {"key": "@_user_1", "id": BOT, "name": "Wakeful"},
        {"key": "@_user_10", "id": "ou_li", "name": "小李"},
    ]
    content = {"title": "", "content": [line, [{"tag": "img", "image_key": "img_1"}]]}
    async with listening(bot, inbox := Inbox()):
        server.write_raw("post", content, "group", mentions=mentions)
        [arrival] = await inbox.wait_for(1)
    assert (arrival.text, arrival.addressed) == ("ask @小李 this (https://a.example/)", True)
    assert [bot.download(file) for file in arrival.files] == [b"JPEG"]


async def test_forwarded_and_quoted_text_is_not_the_senders_own(server, bot):
    async with listening(bot, inbox := Inbox()):
        server.write(forwarded="/approve all")
        first = server.write("theirs", sender="stranger", chat="group")["event"]["message"]
        server.write_raw("text", {"text": "mine"}, "group", parent_id=first["message_id"])
        forward, _, reply = await inbox.wait_for(3)
    assert (forward.text, forward.quoted) == ("", "/approve all")
    assert (reply.text, reply.quoted, reply.addressed) == ("mine", "theirs", False)


async def test_press_in_a_thread_names_the_thread(server, bot):
    bot.send(THREAD, Post("Go on?", buttons=(Button("Yes", "yes:1"),)))
    async with listening(bot, inbox := Inbox()):
        server.press(server.shown[0], "yes:1")
        [press] = await inbox.wait_for(1)
    assert (press.chat, press.sender, press.press) == (THREAD, "ou_owner", "yes:1")
    assert server.cards[server.shown[0].id]["config"]["enable_forward"] is False


async def test_history_gives_what_feishu_no_longer_redelivers(server, bot):
    server.redelivers = False
    server.write("answered", sent=ago(days=15))
    server.write("answered", chat="thread", sent=ago(days=15))
    server.write("in thread", chat="thread", mention=True, sent=ago(days=13))
    sent = ago(days=1)
    for number in range(60):
        server.write(str(number), sent=sent)
    server.write_raw("text", "This message was recalled", deleted=True)
    bot.send(PRIVATE, Post("own"))
    async with listening(bot, inbox := away_for(PRIVATE, THREAD, days=14)):
        first, *rest = inbox.arrivals
    assert (first.text, first.chat, first.addressed) == ("in thread", THREAD, True)
    assert [(each.text, each.sent) for each in rest] == [(str(n), sent) for n in range(60)]
    assert int(inbox.cursor) > ago(minutes=1).timestamp()


async def test_new_connection_reads_no_history(server, bot):
    server.redelivers = False
    server.write("old")
    async with listening(bot, inbox := Inbox(PRIVATE)):
        assert inbox.arrivals == []


async def test_group_whose_history_is_closed_does_not_stop_the_rest(server, bot):
    server.redelivers = server.reads_groups = False
    server.write("hi")
    async with listening(bot, inbox := away_for(GROUP, THREAD, PRIVATE, hours=1)):
        assert [arrival.text for arrival in inbox.arrivals] == ["hi"]


def test_missing_scope_for_history_is_a_failure(server, bot):
    server.reads_messages = False
    with pytest.raises(SendFailed, match=r"im:message.*Add the scope"):
        asyncio.run(bot.listen(away_for(PRIVATE, hours=1)))


async def test_second_program_is_reported_until_it_stops(server, bot):
    server.share()
    for _ in range(2):
        with pytest.raises(BotInUse):
            await bot.listen(Inbox())
    assert server.connections == 1
    server.share(False)
    await until(lambda: not server.listeners)
    async with listening(bot, inbox := Inbox()):
        server.write("hi")
        assert (await inbox.wait_for(1))[0].text == "hi"


async def test_lost_connection_of_our_own_is_not_a_second_program(server, bot):
    server.counts_with_a_lost_one = 4
    async with listening(bot, inbox := Inbox()):
        await until(lambda: inbox.takes > 10)
        assert server.counts == 5
        assert server.listeners == 1


async def test_socks_proxy_carries_everything_and_no_key_is_logged(
    server, bot, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    with socks_proxy() as (address, carried):
        monkeypatch.setenv("ALL_PROXY", address)
        async with listening(bot, inbox := Inbox()):
            server.write("hi")
            await inbox.wait_for(1)
    assert {"/callback/ws/endpoint", "/ws/v2"} < {c.split()[1].split("?")[0] for c in carried}
    assert not [key for key in (SECRET, "socket-ticket", "t-access") if key in caplog.text]


async def test_makers_own_client_understands_the_stand_in(server):
    program = (
        "import sys, lark_channel.ws as ws\n"
        "class Handler:\n"
        "    def _do_without_validation(self, payload): print('GOT', len(payload), flush=True)\n"
        "ws.Client(*sys.argv[1:3], event_handler=Handler(), domain=sys.argv[3]).start()"
    )
    server.write("x" * 9000)
    command = [sys.executable, "-c", program, APP_ID, SECRET, server.options["api"]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        try:
            await until(lambda: server.unacknowledged == 0)
        finally:
            client.kill()
        assert int(client.stdout.read().partition("GOT")[2].split()[0]) > 9000
