import pytest

from tests.channel_servers import HOST, MailServer, Webhook, certify
from wakeful.channels import SendFailed, send


@pytest.fixture
def server():
    with MailServer(password="hunter22") as mail_server:
        yield mail_server


@pytest.fixture
def self_signed(tmp_path):
    return certify(tmp_path / "server.pem", "DNS:site.test")


def failure_of(address):
    with pytest.raises(SendFailed) as raised:
        send(address, "title", "text")
    return raised.value


def test_mail_is_plain_text_with_chinese_intact(server):
    text = "<b>磁盘</b> 已满 :smile: \\n\n.\nFrom here\n" + "长" * 2000
    send(server.address + "&format=html", "每日报告", text)
    [message] = server.messages
    assert message["Subject"] == "每日报告"
    assert message.get_content_type() == "text/plain"
    assert message.get_content().splitlines() == text.splitlines()


@pytest.mark.parametrize(
    "title", ["Hi\r\nBcc: other@example.org", "Hi\u2028Bcc: x", "=?utf-8?q?a=0ABcc:_x?="]
)
def test_title_adds_no_header(server, title):
    send(server.address, title, "text")
    assert server.messages[0]["Subject"].replace("\u200b", "") == " ".join(title.split())
    assert server.messages[0]["Bcc"] is None
    assert server.recipients == [["me@example.org"]]


def test_wrong_password_fails_for_good(server):
    send(server.address + "&user=me&pass=hunter22", "title", "text")
    failure = failure_of(server.address + "&user=me&pass=hunter23")
    assert failure.permanent
    assert "535" in str(failure)
    assert len(server.messages) == 1


@pytest.mark.parametrize(
    ("reply", "permanent", "uncertain"),
    [("451 Try later", False, False), ("554 Spam", True, False), (None, False, True)],
)
def test_servers_reply_says_whether_to_try_again(server, reply, permanent, uncertain):
    server.data_reply = reply
    failure = failure_of(server.address)
    assert (failure.permanent, failure.uncertain) == (permanent, uncertain)


def test_unknown_recipient_is_reported_and_the_rest_get_the_mail(server):
    server.unknown_recipients = {"me@example.org"}
    failure = failure_of(server.address + ",you@example.org")
    assert str(failure) == "The mail server answered with 550: No such user."
    assert (failure.permanent, server.recipients) == (True, [["you@example.org"]])


def test_server_that_is_down_is_tried_again():
    with MailServer() as server:
        pass
    failure = failure_of(server.address)
    assert (failure.permanent, failure.uncertain) == (False, False)


def test_mail_never_falls_back_to_clear_text(server):
    assert "STARTTLS" in str(failure_of(server.address.replace("mailto", "mailtos")))
    assert server.messages == []


def test_mail_certificate_is_checked_unless_the_address_says_not(self_signed):
    with MailServer(tls=self_signed) as server:
        address = server.address.replace("mailto", "mailtos")
        assert "certificate" in str(failure_of(address))
        send(address + "&verify=no", "title", "text")
    assert len(server.messages) == 1


def test_webhook_certificate_is_checked_unless_the_address_says_not(self_signed, recwarn):
    with Webhook(tls=self_signed) as hook:
        address = hook.address.replace("json", "jsons")
        failure = failure_of(address)
        send(address + "?verify=no", "title", "text")
    assert "certificate is not trusted" in str(failure)
    assert not failure.uncertain
    assert hook.texts == ["text"]
    assert not [warning for warning in recwarn if "Unverified" in str(warning.message)]


def test_trusted_certificate_must_also_name_the_host(tmp_path, monkeypatch):
    right, wrong, bundle = (tmp_path / name for name in ("right", "wrong", "bundle"))
    ours, theirs = certify(right, f"IP:{HOST}"), certify(wrong, "DNS:site.test")
    bundle.write_text(right.read_text() + wrong.read_text())
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(bundle))
    with Webhook(tls=ours) as hook, Webhook(tls=theirs) as other:
        send(hook.address.replace("json", "jsons"), "title", "text")
        assert "not trusted" in str(failure_of(other.address.replace("json", "jsons")))
    assert (hook.texts, other.texts) == (["text"], [])
