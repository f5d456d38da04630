import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from wakeful.web.access import Access

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_form_peeks_keeps_what_is_typed_and_adds_its_job_once(phone, web, workdir):
    (workdir / "drop").mkdir()
    (workdir / "drop" / "<b>bill.pdf").touch()
    page = phone
    page.goto("/new")
    expect(page.locator("#zone")).to_contain_text("Your browser is in America/Lima")
    page.get_by_label("When", exact=True).fill("every workday at 9:00")
    button(page, "Use my time zone, America/Lima").click()
    expect(page.locator("#preview")).to_contain_text("America/Lima")
    expect(page.locator("#preview")).to_contain_text("add “Calendar”")
    page.get_by_label("Run a command").check()
    page.get_by_label("Prompt, command or text").fill("make")
    page.get_by_text("Agent, permissions and budget").click()
    expect(page.get_by_text("A command runs as you")).to_be_visible()
    expect(page.get_by_text("only reads its folder")).to_be_hidden()
    page.get_by_text("Watch for what is new").click()
    page.get_by_label("Watch", exact=True).fill("drop")
    page.keyboard.press("Tab")
    expect(page.locator("#peeked")).to_contain_text("New file: <b>bill.pdf")

    page.locator("#retries").evaluate("field => field.value = 'many'")
    button(page, "Add job").click()
    expect(page.locator("#fault-of-field")).to_be_in_viewport()
    expect(page.get_by_label("Retries")).to_be_focused()
    page.get_by_label("Retries").fill("")
    button(page, "Add job").dblclick()
    button(page, "Run now").wait_for()
    (job,) = web.wake.jobs()
    assert job.tz == "America/Lima"
    button(page, "See what it finds now").click()
    expect(page.locator("#peeked")).to_contain_text("bill.pdf")

    # The run is queued, and the answer is lost on its way.
    page.route("**/run", lambda route: (route.fetch(), route.abort()), times=1)
    button(page, "Run now").click()
    expect(page.locator("#notice")).to_contain_text("safe to send it again")
    (run,) = web.wake.runs(job)
    web.wake.stop(job)
    button(page, "Run now").click()
    page.wait_for_url(f"**/runs/{run.id}")
    assert len(web.wake.runs(job)) == 1


def test_reminder_is_snoozed_skipped_and_moved_and_a_fact_is_kept(phone, wake, clock):
    job, page = wake.add("every day at 9:00", say="Stretch", name="stretch"), phone
    clock.advance(hours=1)
    page.goto(f"/jobs/{job.id}")
    later, popup = page.get_by_text("Later…"), page.locator("#do-later > .card")
    for close in (lambda: page.keyboard.press("Escape"), page.locator("h1").click):
        later.click()
        expect(popup).to_be_in_viewport(ratio=1)
        close()
        expect(popup).to_be_hidden()

    later.click()
    page.get_by_label("Move the next run to").fill("whenever")
    button(page, "Move").click()
    expect(page.locator("#notice")).to_be_in_viewport(ratio=1)
    expect(page.locator("#move-when[aria-invalid]")).to_have_value("whenever")
    page.mouse.click(4, 4)
    for verb, when, outcome in [
        ("snooze", "20m", "09:20"),
        ("skip", "", "Fri 12 Mar 09:00"),
        ("move", "friday 10am", "Fri 12 Mar 10:00"),
    ]:
        later.click()
        page.locator(f"#{verb}-when").fill(when)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("#prospects")).to_contain_text(outcome)

    page.goto("/memory")
    page.get_by_label("A fact to keep").fill("我对坚果过敏")
    button(page, "Remember about the project").dblclick()
    forget = button(page, "Forget: 我对坚果过敏")
    forget.wait_for()
    assert (list(wake.memory().project), list(wake.memory().person)) == (["我对坚果过敏"], [])
    forget.click()
    expect(page.get_by_text("Nothing yet.")).to_have_count(3)


def test_stale_form_search_and_webhook(phone, wake, clock):
    page, job = phone, wake.add("in 1 minute", ask="Report", name="old")
    wake.add("every 1m", run="exit 3 # the photos", name="backup")
    wake.add("webhook", say="photos are back", name="hook")
    page.goto(f"/jobs/{job.id}/edit")
    clock.advance(minutes=1)
    page.get_by_text("Agent, permissions and budget").click()
    page.get_by_label("Most tokens").fill("5,000,000")
    button(page, "Save").click()
    expect(page.locator("#fault-of-field")).to_be_in_viewport()
    assert wake.job(job).state == "done"
    page.get_by_label("Start it again?").select_option("yes")
    button(page, "Save").click()
    expect(page.locator("h1")).to_have_text("old active")
    assert wake.job(job).spec.max_tokens == 5_000_000

    page.goto("/jobs?show=failing")
    expect(page.locator("main a.name")).to_have_text(["backup"])
    page.goto("/jobs")
    page.get_by_label("Search jobs").fill("back photos")
    page.keyboard.press("Enter")
    expect(page.locator("main a.name")).to_have_text(["hook", "backup"])

    page.get_by_role("link", name="hook", exact=True).click()
    page.get_by_text("Its secret address").click()
    old = page.locator("#hook-url").inner_text()
    page.get_by_text("Replace the address…").click()
    button(page, "Replace the address").click()
    expect(page.locator("#hook-line")).not_to_contain_text(old)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Copy").last.click()
    button(page, "Copied").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert wake.webhook_url(wake.job("hook")) in copied


@pytest.fixture
def proxied(start_web, tmp_path):
    """A server behind nginx with TLS, set up as the docs say."""
    if not (NGINX and shutil.which("openssl")):
        pytest.skip("needs nginx and openssl")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    web = start_web(public_url=f"https://wakeful.localhost:{port}")
    web.public_url = f"https://wakeful.localhost:{port}"
    docs = (Path(__file__).parents[3] / "docs" / "http.md").read_text()
    location = re.search(r"```\n(location .*?)```", docs, re.DOTALL)[1]
    folders = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {{}}
        http {{ {" ".join(f"{name}_temp_path {name};" for name in folders)}
          server {{ listen 127.0.0.1:{port} ssl; access_log off;
            ssl_certificate cert.pem; ssl_certificate_key key.pem;
            {location.replace("http://127.0.0.1:8765", web.url)} }} }}"""
    )
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x"
    command = [*certify.split(), "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    command = [NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as nginx:
        try:
            assert "event method" in nginx.stderr.readline()  # Said once it is listening.
            yield web
        finally:
            nginx.terminate()


def test_sign_in_and_live_updates_work_behind_nginx(chromium, proxied):
    web = proxied

    def sign_in(page):
        page.get_by_label("The link or the token").fill(web.access.token)
        with page.expect_navigation():
            button(page, "Sign in").click()

    with chromium.new_context(base_url=web.public_url, ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto("/jobs")
        with page.expect_response("**/events"):
            sign_in(page)
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        # Sooner than the page's own half-minute refresh, so that only an event can bring each.
        for name in ("first", "second"):
            web.wake.add("every 1h", say=name, name=name)
            expect(page.get_by_role("link", name=name)).to_be_visible(timeout=20_000)

        form = context.new_page()
        form.goto("/memory")
        form.get_by_label("A fact to keep").fill("Typed before")
        vars(web.access).update(vars(Access("another-token", public_url=web.public_url)))
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # A new stream.
        expect(page.locator("#signed-out")).to_be_visible(timeout=20_000)
        button(form, "Remember about me").click()
        with context.expect_page() as opened:
            form.get_by_role("link", name="Sign in").click()
        sign_in(opened.value)
        button(form, "Remember about me").click()
        expect(button(form, "Forget: Typed before")).to_be_visible()
