import html
import re
import shutil

import pytest


@pytest.fixture
def serving(model, open_wakeful):
    """A node beside the web server's, with the scripted model."""
    with open_wakeful() as wake:
        yield wake


@pytest.fixture
def read(web):
    """The words of a page, or of a response."""

    def read(page):
        response = web.browser.get(page) if isinstance(page, str) else page
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())

    return read


@pytest.fixture
def submit(web):
    def submit(path, **fields):
        data = {"_csrf_token": web.access.csrf, **fields}
        return web.browser.post(path, data=data, follow_redirects=True)

    return submit


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def page(chromium, web):
    """Signed in. Anything in the console, such as a breach of the policy, fails the test."""
    complaints = []
    with chromium.new_context(base_url=web.url) as context:
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda r: r.url.startswith(web.url) or complaints.append(r.url))
        page.goto(web.link)
        yield page
    assert complaints == []


@pytest.fixture
def phone(chromium, web):
    """Signed in, in another zone. Refusals show in the console, so only a script's error fails."""
    faults, size = [], {"width": 390, "height": 700}
    with chromium.new_context(
        base_url=web.url, viewport=size, timezone_id="America/Lima"
    ) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.goto(web.link)
        yield page
    assert faults == []
