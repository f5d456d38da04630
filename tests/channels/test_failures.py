import logging
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
import requests

from tests.channel_servers import Webhook
from tests.channels.chats import CHATS, SECRET, TOKEN
from wakeful.channels import SendFailed, client, destination, send


def failure_of(address, text="text"):
    with pytest.raises(SendFailed) as raised:
        send(address, "title", text)
    return raised.value


def facts(failure):
    return failure.permanent, failure.retry_after, failure.uncertain


@pytest.mark.parametrize(
    ("status", "permanent", "uncertain"),
    [(status, True, False) for status in (301, 400, 401, 403, 404, 410, 413)]
    + [(status, False, False) for status in (408, 429, 500, 503)]
    + [(status, False, True) for status in (502, 504)],
)
def test_status_says_whether_to_try_again(hook, status, permanent, uncertain):
    hook.answer(status, "no", headers={"Location": f"{hook.url}/elsewhere"})
    failure = failure_of(hook.address + "?retry=3")
    assert str(failure).startswith(f"Webhook answered with HTTP {status}: no.")
    assert facts(failure) == (permanent, None, uncertain)
    assert len(hook.requests) == 1


@pytest.mark.parametrize(
    ("name", "status", "body", "permanent", "retry_after", "says"),
    [
        ("feishu", 200, {"code": 19021, "msg": "sign match fail"}, True, None, "signing secret"),
        ("feishu", 200, {"code": 19024, "msg": "Key Words Not Found"}, True, None, "keywords"),
        ("feishu", 400, {"code": 9499, "msg": "Bad Request"}, True, None, "code 9499"),
        ("feishu", 400, {"code": 9499, "msg": "too many request"}, False, 60, "too many"),
        ("feishu", 200, {"code": 11232, "msg": "limited"}, False, 60, "code 11232"),
        ("feishu", 200, {"code": 55555, "msg": "internal"}, False, None, "internal"),
        ("dingtalk", 200, {"errcode": 310000, "errmsg": "签名不匹配"}, True, None, "签名不匹配"),
        ("dingtalk", 200, {"errcode": "300005", "errmsg": "no token"}, True, None, "URL again"),
        ("dingtalk", 200, {"errcode": 410100, "errmsg": "限流"}, False, 600, "410100"),
        ("dingtalk", 200, {"errcode": -1, "errmsg": "系统繁忙"}, False, None, "系统繁忙"),
        ("wecom", 200, {"errcode": 93000, "errmsg": "bad webhook"}, True, None, "bad webhook"),
        ("wecom", 200, {"errcode": 45009, "errmsg": "limit"}, False, 60, "45009"),
        ("slack", 404, "no_service", True, None, "no_service"),
        ("slack", 200, {"ok": False, "error": "invalid_auth"}, True, None, "invalid_auth"),
        ("slack", 200, {"ok": False, "error": "ratelimited"}, False, None, "ratelimited"),
        ("slack", 200, {"ok": False, "error": "internal_error"}, False, None, "internal_error"),
        ("discord", 404, {"code": 10015, "message": "Unknown Webhook"}, True, None, "Unknown"),
        ("discord", 429, {"retry_after": 1.5, "message": "Slow down"}, False, 1.5, "429"),
        ("telegram", 200, {"ok": False, "error_code": 403}, True, None, "403"),
        ("telegram", 429, {"ok": False, "parameters": {"retry_after": 7}}, False, 7, "429"),
        ("ntfy", 403, {"code": 40301, "error": "forbidden"}, True, None, "forbidden"),
    ],
)
def test_error_in_a_reply_is_a_failure(service, name, status, body, permanent, retry_after, says):
    service.answer(status, body)
    failure = failure_of(CHATS[name].url)
    assert says in str(failure)
    assert facts(failure) == (permanent, retry_after, False)
    assert len(service.requests) == 1


@pytest.mark.parametrize("body", [{"ok": False}, {"errcode": 1}])
def test_plain_webhook_can_report_an_error_inside_a_200(hook, body):
    hook.answer(200, body)
    assert not failure_of(hook.address).permanent


@pytest.mark.parametrize("name", ["slack", "telegram", "feishu", "dingtalk", "wecom"])
def test_login_page_is_not_taken_for_success(service, name):
    service.answer(200, "<html>Sign in to the Wi-Fi</html>")
    assert facts(failure_of(CHATS[name].url)) == (False, None, True)


@pytest.mark.parametrize(
    ("header", "seconds"), [("120", 120), ("soon", None), ("-5", None), ("9" * 400, 86400)]
)
def test_retry_after_is_passed_on(hook, header, seconds):
    hook.refuse(429, retry_after=header)
    assert failure_of(hook.address).retry_after == seconds


def test_retry_after_can_be_a_date(hook):
    hook.refuse(503, retry_after=formatdate(time.time() + 7200, usegmt=True))
    assert failure_of(hook.address).retry_after == pytest.approx(7200, abs=600)


def test_channel_that_was_down_works_again(hook):
    hook.go_down()
    failure = failure_of(hook.address)
    assert str(failure) == "Webhook could not be reached: the connection failed."
    assert facts(failure) == (False, None, False)
    hook.come_up()
    send(hook.address, "title", "back")
    assert hook.texts == ["back"]


def test_unanswered_message_may_have_arrived(hook):
    hook.answer_slowly(60)
    assert facts(failure_of(hook.address + "?rto=0.05")) == (False, None, True)
    hook.wait_for(1)


def test_hanging_up_leaves_it_uncertain(hook):
    hook.answer(None)
    assert facts(failure_of(hook.address)) == (False, None, True)
    assert len(hook.requests) == 1


def test_send_ends_at_its_deadline_and_the_next_is_not_held_up(hook, monkeypatch):
    hook.answer_slowly(60, times=1)
    with monkeypatch.context() as patch:
        patch.setattr(destination, "DEADLINE", 0.05)
        assert facts(failure_of(hook.address, "first")) == (False, None, True)
    hook.wait_for(1)
    send(hook.address, "title", "second")
    assert hook.texts == ["first", "second"]


def test_failure_after_one_of_two_targets_is_uncertain(service):
    service.answer(body={"ok": True}, times=1)
    service.refuse(500)
    assert facts(failure_of(CHATS["telegram"].url + "/4343")) == (False, None, True)


def test_target_that_is_refused_does_not_keep_it_from_the_next(service):
    service.refuse(403, times=1)
    service.answer(body={"ok": True})
    assert facts(failure_of(CHATS["telegram"].url + "/4343")) == (True, None, True)
    assert [request.json["chat_id"] for request in service.accepted] == [4343]


def test_failure_of_any_other_service_is_tried_again_as_a_possible_repeat(hook, caplog):
    caplog.set_level(1)
    hook.refuse(404)
    failure = failure_of(f"mmost://127.0.0.1:{hook.port}/{TOKEN}?retry=3")
    assert str(failure) == "Mattermost did not confirm the message."
    assert facts(failure) == (False, None, True)
    assert (len(hook.requests), caplog.text) == (1, "")


def test_proxy_carries_the_message_and_is_blamed_when_down(hook, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", hook.url)
    send("json://site.test/in", "title", "text")
    assert [request.headers["Host"] for request in hook.requests] == ["site.test"]
    hook.go_down()
    failure = failure_of("json://site.test/in")
    assert str(failure) == "Webhook could not be reached: the proxy did not connect."
    assert (failure.of_channel, failure.uncertain) == (True, False)


def test_host_in_no_proxy_is_reached_directly(hook, monkeypatch):
    with Webhook() as proxy:
        monkeypatch.setenv("no_proxy", "127.0.0.0/8")
        monkeypatch.setenv("http_proxy", proxy.url)
        send(hook.address, "title", "text")
    assert (hook.texts, proxy.texts) == (["text"], [])


def test_part_that_is_too_long_is_not_sent_to_be_cut(service):
    assert failure_of(CHATS["wecom"].url, "长" * 700).permanent
    assert service.requests == []


@pytest.mark.parametrize("name", CHATS)
def test_secrets_reach_no_error_log_or_terminal(service, name, caplog, capfd):
    caplog.set_level(1)
    address = CHATS[name].url
    service.answer(404, f"Cannot POST {address}\n\x1b[2J")
    refused = failure_of(address)
    service.go_down()
    for failure in (refused, failure_of(address)):
        assert TOKEN not in str(failure)
        assert str(failure).isprintable()
        assert failure.__cause__ is None
    assert caplog.text == ""
    assert capfd.readouterr() == ("", "")


def test_short_password_that_a_server_echoes_is_hidden(hook):
    hook.answer(401, f"wrong: p@ss, {SECRET}")
    failure = failure_of(f"json://me:p%40ss@127.0.0.1:{hook.port}/?+Key={SECRET}")
    assert "wrong: …, …." in str(failure)


def test_other_users_of_requests_are_left_alone(hook, caplog):
    send(hook.address, "title", "text")
    hook.refuse(500)
    with caplog.at_level(logging.DEBUG):
        assert requests.get(f"{hook.url}/mine", timeout=10).status_code == 500
    assert "/mine" in caplog.text


def test_threads_each_get_their_own_outcome(hook):
    with Webhook() as broken, ThreadPoolExecutor(8) as pool:
        broken.refuse(404)
        sends = [pool.submit(send, (hook, broken)[n % 2].address, "", str(n)) for n in range(40)]
        assert [bool(sent.exception()) for sent in sends] == [False, True] * 20
    assert sorted(map(int, hook.texts)) == list(range(0, 40, 2))


def test_connection_is_used_again_only_soon_after_a_success(hook, clock, monkeypatch):
    monkeypatch.setattr("tests.channel_servers._Handler.protocol_version", "HTTP/1.1")
    monkeypatch.setattr(client, "time", clock)
    hook.answer(headers={"Set-Cookie": "visit=1"})
    send(hook.address, "title", "first")
    send(hook.address, "title", "at once")
    hook.answer(None, times=1)
    assert failure_of(hook.address, "cut off").uncertain
    send(hook.address, "title", "after a failure")
    clock.sleep(client.REUSE_SECONDS)
    send(hook.address, "title", "after a pause")

    ports = [request.port for request in hook.requests]
    assert [ports.index(port) for port in ports] == [0, 0, 0, 3, 4]
    assert not any("Cookie" in request.headers for request in hook.requests)
