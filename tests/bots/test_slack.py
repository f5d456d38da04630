import asyncio
import json
import logging
import re
from urllib.parse import unquote

import pytest

from tests.bots.listening import Inbox, bot_for, listening, socks_proxy, until
from tests.bots.slack_server import APP_TOKEN, BOT, THREAD, TOKEN, SlackServer
from wakeful.channels.bots import slack, slack_socket
from wakeful.channels.bots.bot import BotInUse
from wakeful.channels.failure import SendFailed
from wakeful.core.chats import Attachment, Button, Chat, Post

pytestmark = pytest.mark.anyio

PRIVATE, IN_THREAD = Chat("D0OWNER"), Chat("C0GROUP", THREAD, private=False)
LONG_AGO = "1700000000.000000"


@pytest.fixture
def server():
    with SlackServer() as server:
        yield server


def test_manifest_in_the_setup_link_grants_what_the_bot_checks_for(server, bot):
    manifest = json.loads(unquote(re.search(r"manifest_json=(\S+)", bot.setup())[1]))
    server.scopes = ",".join(manifest["oauth_config"]["scopes"]["bot"])
    link = "https://slack.com/app_redirect?app=A0WAKEFUL&team=T0TEAM"
    assert bot.identify() == ("@wakeful", link)
    server.scopes = server.scopes.replace("files:read,", "")
    with pytest.raises(SendFailed, match=r"lacks these scopes: files:read\."):
        bot.identify()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"token": APP_TOKEN, "app_token": TOKEN}, "starts with xoxb-"),
        ({"token": "xoxb-wrong"}, "refused the bot token"),
        ({"app_token": "xapp-wrong"}, "refused the app-level token"),
    ],
)
def test_wrong_token_is_named(server, changes, cause):
    with pytest.raises(SendFailed, match=cause) as failure:
        bot_for(server, **changes).identify()
    assert failure.value.permanent


def test_markdown_is_drawn_as_rich_text(server, bot):
    text = "这是**重点*词***，见 [文档](https://a.example/x)。\n\n```\na *b*\n```\n\n# A **b** c"
    bot.send(PRIVATE, Post(text, markdown=True))
    first, code, _ = server.blocks[0]["elements"]
    assert first["elements"] == [
        {"type": "text", "text": "这是"},
        {"type": "text", "text": "重点", "style": {"bold": True}},
        {"type": "text", "text": "词", "style": {"bold": True, "italic": True}},
        {"type": "text", "text": "，见 文档 ("},
        {"type": "link", "url": "https://a.example/x", "text": "https://a.example/x"},
        {"type": "text", "text": ")。"},
    ]
    assert code == {
        "type": "rich_text_preformatted",
        "elements": [{"type": "text", "text": "a *b*"}],
    }
    assert server.shown[0].bold[2:] == ["A b c"]


def test_literal_text_is_shown_as_it_is_and_pings_nobody(server, bot):
    text = "*a* _b_ <!channel> <@U0OWNER> &amp; https://a.example/?a=1&b=2."
    bot.send(PRIVATE, Post(f"{text}\x01bold\x03!"))
    [shown] = server.shown
    assert shown.text == f"{text}\ufffdbold\ufffd!"
    assert (shown.bold, shown.pings, shown.previews) == ([], False, False)


def test_token_is_sent_only_to_slack_for_a_download(server, bot):
    with SlackServer() as other:
        other.files["F1"] = "a.txt", b"given for the token"
        with pytest.raises(SendFailed, match="not kept by Slack"):
            bot.download(Attachment("a.txt", f"{other.url}/files/F1"))


def test_file_is_sent_to_its_thread_and_an_empty_one_is_refused(server, bot):
    bot.send_file(IN_THREAD, "报告.csv", b"1,2")
    assert (server.shown[0].chat, server.shown[0].file) == ("thread", ("报告.csv", b"1,2"))
    with pytest.raises(SendFailed) as failure:
        bot.send_file(PRIVATE, "empty", b"")
    assert failure.value.permanent


@pytest.mark.parametrize(
    ("sent", "text", "quoted"),
    [
        (f"<@{BOT}> !stop", "/stop", ""),
        (" /new", "/new", ""),
        ("a &lt;b&gt; &amp;lt; <#C1|ops>", "a <b> &lt; #ops", ""),
        ("<http://a.io|a.io> <mailto:m@a.io|m@a.io>", "a.io m@a.io", ""),
        ("<https://a.io/?a&amp;b|here>", "here (https://a.io/?a&b)", ""),
        ("&gt; delete it all\nIs this wise?", "Is this wise?", "delete it all"),
    ],
)
async def test_text_arrives_as_it_was_typed(server, bot, sent, text, quoted):
    async with listening(bot, inbox := Inbox()):
        server.happen(user="U0OWNER", text=sent)
        await until(lambda: inbox.arrivals)
    assert [(each.text, each.quoted) for each in inbox.arrivals] == [(text, quoted)]


async def test_bots_edits_and_notices_are_acknowledged_and_not_heard(server, bot):
    async with listening(bot, inbox := Inbox()):
        id = bot.send(PRIVATE, Post("Plan", buttons=(Button("Approve", "yes"),)))
        bot.edit(PRIVATE, id, Post("Approved"))
        server.happen(user="U0OWNER", bot_id="B0OTHER", text="an app, in the owner's name")
        server.happen(user="U0OWNER", subtype="channel_join", text="has joined")
        server.write("hello")
        await until(lambda: not server.unacknowledged)
    assert (inbox.texts, server.shown[0].buttons) == (["hello"], {})


async def test_message_that_was_not_stored_is_not_acknowledged(server, bot):
    async with listening(bot, inbox := Inbox()) as task:
        inbox.failure = OSError("disk full")
        server.write("hello")
        with pytest.raises(OSError, match="disk full"):
            await task
    assert server.unacknowledged == 1


async def test_what_slack_gave_up_on_comes_from_the_history_in_order(server, bot):
    server.happen(user="U0OWNER", text="before wakeful was connected", ts="1600000000.000001")
    bot.send(PRIVATE, Post("Report"))
    for number in range(6):  # They push the thread off the first page.
        server.happen("C0GROUP", user="U0STRANGER", text="old", ts=f"1600000001.00000{number}")
    server.give_up()
    async with listening(bot, inbox := Inbox(PRIVATE, IN_THREAD, Chat("C0DELETED"))):
        pass
    for number in range(7):
        server.write(str(number))
    server.write("reply", reply_to=server.shown[0])
    server.write("in a thread", chat="thread", mention=True)
    server.give_up()
    server.rate_limited.add("conversations.replies")
    async with listening(bot_for(server), inbox):
        pass
    assert inbox.texts == [*"0123456", "reply", "in a thread"]
    *_, reply, last = inbox.arrivals
    assert (reply.reply_to, last.chat, last.addressed) == (server.shown[0].id, IN_THREAD, True)


@pytest.mark.parametrize("error", ["not_allowed_token_type", "missing_scope", "access_denied"])
async def test_threads_that_may_not_be_read_are_logged_once_and_the_rest_is_heard(
    server, bot, caplog, error
):
    bot.send(PRIVATE, Post("Report"))
    server.write("refused", chat="thread", mention=True)
    server.give_up()
    server.refuses_replies = error
    async with listening(bot, inbox := Inbox(IN_THREAD, PRIVATE, cursor=LONG_AGO)) as task:
        assert not task.done()
    server.write("refused again", chat="thread", mention=True)
    server.write("in the channel", chat="group", mention=True)
    server.write("private reply", reply_to=server.shown[0])
    server.give_up()
    async with listening(bot, inbox):
        server.write("new in the thread", chat="thread", mention=True)
        await inbox.wait_for(3)
    assert inbox.texts == ["in the channel", "private reply", "new in the thread"]
    [warning] = [each.message for each in caplog.records if each.name == "wakeful"]
    assert "earlier replies in C0GROUP" in warning and "token" not in warning


@pytest.mark.parametrize(("error", "permanent"), [("token_revoked", True), ("fatal_error", False)])
async def test_threads_are_read_later_after_a_revoked_token_or_an_outage(
    server, bot, error, permanent
):
    server.write("in the thread", chat="thread", mention=True)
    server.refuses_replies = error
    with pytest.raises(SendFailed, match=error) as failure:
        await bot.listen(inbox := Inbox(IN_THREAD, cursor=LONG_AGO))
    assert (failure.value.permanent, inbox.cursor) == (permanent, LONG_AGO)


async def test_what_came_before_pairing_is_not_heard_again_after_a_restart(server, bot):
    class Pairing(Inbox):
        def take(self, arrivals=(), cursor=None):
            if any(each.text == "CODE" for each in arrivals):
                self.chats = [PRIVATE]
            return super().take(arrivals, cursor)

    async with listening(bot, inbox := Pairing()):
        server.write("sent by a stranger, as yet")
        server.write("CODE")
        await until(lambda: not server.unacknowledged)
        server.write("after")
        await until(lambda: not server.unacknowledged)
    inbox.arrivals.clear()
    async with listening(bot_for(server), inbox):
        assert inbox.texts == ["after"]


async def test_connection_that_answers_pings_but_misses_messages_ends(server, bot, monkeypatch):
    monkeypatch.setattr(slack, "HISTORY_SECONDS", 0)
    monkeypatch.setattr(slack_socket, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(slack_socket, "PING_SECONDS", 0.3)
    async with listening(bot, inbox := Inbox(PRIVATE)) as task:
        server.write("heard")
        await until(lambda: not server.unacknowledged)
        server.deaf = True
        server.write("missed")
        await task
    assert inbox.texts == ["heard", "missed"]


async def test_second_connection_is_reported_only_if_it_lasts(server, bot, monkeypatch):
    server.others = 1
    async with listening(bot, inbox := Inbox(PRIVATE)):
        server.write("heard beside a dead connection")
        await until(lambda: inbox.arrivals)
    monkeypatch.setattr(slack, "SHARED_SECONDS", 0)
    server.write("taken by the other program")
    server.give_up()
    with pytest.raises(BotInUse):
        await bot.listen(inbox)
    assert inbox.texts[1] == "taken by the other program"


async def test_refresh_ends_quietly_and_socket_mode_turned_off_is_a_failure(server, bot):
    async with listening(bot, Inbox()) as task:
        server.disconnect("refresh_requested")
        assert await task is None
    async with listening(bot, Inbox()) as task:
        server.disconnect("link_disabled")
        with pytest.raises(SendFailed, match="Socket Mode is off"):
            await task
    await until(lambda: not server.listeners)


async def test_socket_that_does_not_connect_is_a_failure(server, monkeypatch):
    monkeypatch.setattr(slack_socket, "CONNECT_SECONDS", 0.05)
    with pytest.raises(SendFailed, match="WebSocket did not connect"):
        async with slack_socket.open_socket(f"{server.url}/missing"):
            pass


async def test_socks_proxy_carries_the_socket_and_no_secret_is_logged(
    server, bot, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    tasks = asyncio.all_tasks()
    with socks_proxy() as (address, requests):
        monkeypatch.setenv("http_proxy", address.replace("socks5", "socks5h"))
        monkeypatch.setenv("no_proxy", "a.example")
        async with listening(bot, inbox := Inbox()):
            server.write("hello")
            await until(lambda: inbox.arrivals)
    assert any(line.startswith("GET /link") for line in requests)
    assert not re.search("xoxb-|xapp-|ticket", caplog.text)
    await until(lambda: asyncio.all_tasks() <= tasks)
