import socket
import stat

import pytest

from wakeful.errors import Refused, StoreError
from wakeful.web.access import load_token

JOB = {"when": "in 1 hour", "say": "hello"}
MEGABYTE = 1024 * 1024


def test_nothing_is_shown_without_the_token(web):
    token, get = web.access.token, web.stranger.get
    for path in ("/", "/api/jobs", "/api/openapi.json", "/metrics", "/hooks/%2e%2e/api/jobs"):
        assert get(path).status_code in ((404, 405) if "hooks" in path else (401,))
    assert get("/", params={"token": token + "x"}).status_code == 401
    for wrong in (f"Bearer {token[:-1]}", "Bearer", token, f"Basic {token}", "Bearer é".encode()):
        assert get("/api/jobs", headers={"Authorization": wrong}).status_code == 401


def test_link_sets_a_cookie_and_takes_the_token_out_of_the_address(web):
    answer = web.stranger.get("/jobs", params={"search": "a b", "token": web.access.token})
    assert (answer.status_code, answer.headers["location"]) == (303, "/jobs?search=a+b")
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and web.access.token not in cookie
    assert web.stranger.get("/api/jobs").json() == []


def test_link_never_leads_to_another_host(web):
    for path, place in (("//a.invalid", "/a.invalid"), ("/%5Ca.invalid", "/%5Ca.invalid")):
        answer = web.stranger.get(f"{web.url}{path}?token={web.access.token}")
        assert answer.headers["location"] == place


def test_token_in_the_query_does_not_open_the_api(web):
    assert web.stranger.get("/api/jobs", params={"token": web.access.token}).status_code == 401


def test_cookie_alone_changes_nothing(web):
    assert web.browser.post("/api/jobs", json=JOB).status_code == 403
    assert web.browser.post("/api/jobs", json=JOB, headers={"X-CSRF-Token": "x"}).status_code == 403
    assert web.browser.post("/nowhere", data={"_csrf_token": web.access.cookie}).status_code == 403
    assert web.wake.jobs() == []

    signed = {"X-CSRF-Token": web.access.csrf}
    assert web.stranger.post("/api/jobs", json=JOB, headers=signed).status_code == 401
    assert web.browser.post("/api/jobs", json=JOB, headers=signed).status_code == 201
    assert web.browser.post("/nowhere", data={"_csrf_token": web.access.csrf}).status_code == 404


def test_foreign_host_or_origin_is_refused_even_with_the_token(start_web):
    web = start_web(public_url="https://wake.example.org")
    cases = [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "wake.example.org"}, 200),
        ({"Host": "rebound.invalid"}, 403),
        ({"Host": "127.0.0.1.invalid"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": web.url}, 200),
        ({"Origin": "https://wake.example.org"}, 200),
        ({"Origin": "https://wake.example.org:8443"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "https://other.invalid"}, 403),
        ({"Origin": "null", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "null", "Sec-Fetch-Site": "cross-site"}, 403),
    ]
    assert [(h, web.client.get("/api/jobs", headers=h).status_code) for h, _ in cases] == cases


def test_path_that_leads_nowhere_is_404(web):
    for path in ("/static/%2e%2e/access.py", "/static/%00", "/static/" + "a" * 999):
        assert web.client.get(path).status_code == 404
    assert web.client.get("/api/nowhere").json()["error"].startswith("There is no such address.")


def test_every_answer_has_the_strict_headers(web):
    for answer in (web.client.get("/api/jobs"), web.client.get("/x"), web.stranger.get("/")):
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["referrer-policy"] == "no-referrer"
        assert answer.headers["x-content-type-options"] == "nosniff"


def test_large_body_is_refused_before_it_is_sent(web):
    with socket.create_connection(("127.0.0.1", web.client.base_url.port), 10) as connection:
        head = f"POST /hooks/a/b HTTP/1.1\r\nHost: a\r\nContent-Length: {MEGABYTE + 1}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_large_chunked_body_is_refused(web):
    assert web.client.post("/api/jobs", content=iter([b" " * MEGABYTE, b"{}"])).status_code == 413


def test_deep_or_broken_json_is_refused(web):
    broken = (b"", b"null", b"\xff", b'{"when":"\xff"}', b'{"when":"\\ud800"}')
    for body in (b"[" * 500_000, b'{"a":' * 100_000, *broken):
        answer = web.client.post("/api/jobs", content=body)
        assert (body[:20], answer.status_code) == (body[:20], 400)
        assert answer.json()["error"]


def test_failing_store_is_503_and_a_bug_shows_no_detail(web, monkeypatch, caplog):
    path = web.wake.webhook_url(web.wake.add("webhook", say="hi"))
    for error, status in ((StoreError("The disk is full."), 503), (KeyError("inner"), 500)):

        def fail(*_, error=error, **__):
            raise error

        monkeypatch.setattr(web.wake, "receive", fail)
        answer = web.stranger.post(path)
        assert answer.status_code == status and "inner" not in answer.text
    logged = [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
    assert logged == ["POST /hooks/{id}/{secret} broke."]


def test_token_is_made_once_and_privately(home, monkeypatch):
    token = load_token(home)
    assert len(token) > 40 and load_token(home) == token
    assert stat.S_IMODE((home.path / "token").stat().st_mode) == 0o600
    monkeypatch.setenv("WAKEFUL_TOKEN", "chosen-by-me")
    assert load_token(home) == "chosen-by-me"
    monkeypatch.setenv("WAKEFUL_TOKEN", " ")
    with pytest.raises(Refused, match="WAKEFUL_TOKEN must hold"):
        load_token(home)


def test_sign_in_page_takes_the_token_or_the_link_and_leads_on(web):
    def sign_in(token, next):
        return web.stranger.post("/sign-in", data={"token": token, "next": next})

    page = web.stranger.get("/jobs?q=a&token=replaced")
    assert 'name="next" value="/jobs?q=a"' in page.text and "may have been replaced" in page.text
    assert web.stranger.get("/static/base.css").status_code == 200
    wrong = sign_in("guess", "/inbox")
    assert (wrong.status_code, 'value="/inbox"' in wrong.text) == (401, True)
    assert web.access.csrf not in page.text + wrong.text and not web.stranger.cookies

    assert sign_in(web.link, "//a.invalid").headers["location"] == "/a.invalid"
    assert sign_in(f" {web.access.token}", "/jobs?q=a").headers["location"] == "/jobs?q=a"
    assert web.stranger.get("/sign-in").headers["location"] == "/"
