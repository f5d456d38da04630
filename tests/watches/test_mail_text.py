from base64 import b64encode
from urllib.parse import quote

import pytest

from tests.conftest import START
from wakeful.watches.mail_text import item_of, parse


def item(content):
    return item_of(parse(content), START, "Asia/Shanghai")


def word(label, content):
    return b"=?%s?B?%s?=" % (label.encode(), b64encode(content))


def multipart(kind, *parts):
    body = b"".join(b"--%s\n%s\n" % (kind, part) for part in parts)
    return b"Content-Type: multipart/%s; boundary=%s\n\n%s--%s--" % (kind, kind, body, kind)


@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        ("朱镕基的发票", "gbk", "gb2312"),
        ("𠮷祥的€发票", "gb18030", "GBK"),
        ("谢谢", "gbk", "gb2312"),
        ("会议通知", "utf-8", "gb2312"),
        ("会议通知", "gbk", "utf-8"),
        ("会议通知", "gbk", "us-ascii"),
        ("会议通知", "gbk", "unknown-8bit"),
        ("許功蓋的會議€", "cp950", "big5"),
        ("会議", "iso-2022-jp", "iso-2022-jp"),
        ("Müller", "latin-1", "iso-8859-1"),
        ("Müller", "utf-8", "iso-8859-1"),
    ],
)
def test_text_is_read_whatever_its_label_and_however_it_is_wrapped(text, codec, label):
    raw = text.encode(codec)
    body = b"Content-Type: text/plain; charset=%s\n\n%s" % (label.encode(), raw)
    extended = f"filename*={label}''{quote(raw)}.pdf".encode()
    split = word(label, raw[:3]) + b"\n " + word(label, raw[3:]).replace(b"=?=", b"?=")
    for written in (word(label, raw), split, *([] if raw.isascii() else [raw])):
        found = item(
            b'Subject: Re: %s\nFrom: "%s" <a@example.org>\n' % (written, written)
            + multipart(
                b"mixed",
                body,
                b'Content-Type: application/pdf; name="%s.pdf"\n\n' % written,
                b"Content-Disposition: attachment; %s\n\nnot the text" % extended,
            )
        )
        assert (found.title, found.sender) == (f"Re: {text}", f"{text} <a@example.org>")
        assert (found.text, found.attachments) == (text, (f"{text}.pdf",) * 2)


HTML = b"Content-Type: text/html\n\n<style>p{}</style><p>Hi &amp; <a href='https://a.test'>bye</a>"
LOGO = b"Content-Type: image/png; name=logo.png\n\n"


@pytest.mark.parametrize(
    ("content", "text", "attachments"),
    [
        (multipart(b"alternative", b"\nPlain\0\r\n\r\n\r\nend", HTML), "Plain\n\nend", ()),
        (multipart(b"alternative", b"\n ", HTML), "Hi & bye (https://a.test)", ()),
        (multipart(b"related", HTML, LOGO), "Hi & bye (https://a.test)", ()),
        (multipart(b"mixed", b"\nOne", LOGO, b"\nTwo"), "One\n\nTwo", ("logo.png",)),
        (
            multipart(b"mixed", b"\nSee", b"Content-Type: message/rfc822\n\nSubject: a\n\nb"),
            "See",
            ("message/rfc822",),
        ),
        (b"Content-Type: multipart/mixed; boundary=lost\n\nStill here", "Still here", ()),
        (b"Content-Type: text/html\n\n<![if !vml]>a<![endif]> <![odd]>b", "a b", ()),
        ("Content-Type: text/html\n\n<meta charset=big5>會議".encode("big5"), "會議", ()),
    ],
)
def test_text_and_attachments_are_what_a_mail_program_shows(content, text, attachments):
    assert (item(content).text, item(content).attachments) == (text, attachments)


@pytest.mark.parametrize("date", [b"", b"yesterday", b"31 Dec 9999 23:59 -1200", b"\xd0\xc7"])
def test_message_without_a_usable_date_has_its_time_of_arrival(date):
    assert item(b"Date: %s\n\n" % date).date == "2027-03-10T08:00:00+08:00"
