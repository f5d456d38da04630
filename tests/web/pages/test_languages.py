import html
import re

import pytest

from tests.scripted_model import call
from wakeful.language import speaking

CHINESE = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}
SENTENCE = re.compile(r"\b[A-Z][a-z]+\b|(?<![\w/:-])[a-z]+ [a-z]+(?![\w/:-])")
"""A capitalised word, or two words in a row."""
NOT_PROSE = re.compile(
    r"`[^`]*`|wakeful [a-z]+( [a-z]+)?|--[a-z-]+|git worktree|Webhook|[A-Z]\w+/[A-Z]\w+|/\S+"
    r"|Telegram|Slack|Discord|Matrix|Lark|Apprise"
)
UNTRANSLATED = re.compile(
    r"^(It |Its |Next: |No model|Nothing is running to start it"
    r"|Run \d|The agent of|(Done|Pause|Run again|Snooze 10 min)$)"
    r"|The command ended|To confirm it|has a plan for you"
)
"""What other packages still give in English."""


def texts_of(page):
    page = re.sub(r"(?s)<code.*?</code>|<pre id=.*?</pre>", "", page)
    labels = re.findall(r'(?:aria-label|placeholder|title)="([^"]*)', page)
    return {html.unescape(text).strip() for text in (*labels, *re.split(r"<[^>]*>", page))}


@pytest.fixture
def filled(home, open_wakeful, clock):
    """Jobs of each kind, with nothing but Chinese in them. Gives the address of every page."""
    home.config.write_text('lang = "zh"\n')
    with speaking("zh"), open_wakeful(agent=lambda turn: "今天一切顺利。") as wake:
        wake.add("每小时", say="喝水", name="喝水", nag="20m")
        wake.add("每小时", run="false", name="备份", only_if="true")
        wake.add("每小时", ask="写日报", name="日报", conversation="main")
        wake.add("每小时", ask="整理", name="整理", review=True)
        wake.add("webhook", say="收到", name="回调")
        wake.pause(wake.add("每天9点", say="散步", name="散步"))
        clock.advance(hours=1)
        wake.rework("整理", "再短一些")
        clock.settle()
    mission = wake.mission("写解析器", name="解析器")
    wake.remember("我对坚果过敏")
    home.config.write_text('lang = "en"\n')
    return [
        *("/", "/jobs?show=all", "/jobs?q=无", "/new", "/mission", "/reviews", "/inbox", "/chat"),
        "/channels",
        *("/memory", "/schedule", "/schedule?when=每周一上午9点", "/nowhere"),
        *(f"/jobs/{job.id}" for job in wake.jobs(all=True)),
        *("/jobs/日报/edit", f"/jobs/{mission.id}/continue"),
        *(f"/runs/{run.id}" for run in wake.runs()),
        f"/runs/{wake.review('整理').run}/review",
    ]


def test_no_page_has_an_english_sentence_in_chinese(filled, web):
    pages = {path: web.browser.get(path, headers=CHINESE) for path in filled}
    assert [path for path, page in pages.items() if page.status_code != 200] == ["/nowhere"]
    english = {
        text: path
        for path, page in pages.items()
        for text in texts_of(page.text)
        if SENTENCE.search(NOT_PROSE.sub("，", text)) and not UNTRANSLATED.search(text)
    }
    assert not english, "\n".join(f"{path}: {text}" for text, path in sorted(english.items()))


@pytest.mark.parametrize("setting", ["en", "zh"])
def test_page_follows_the_browser_and_then_the_setting(home, start_web, setting):
    home.config.write_text(f'lang = "{setting}"\n')
    web = start_web()
    wanted = {
        "zh-CN,zh;q=0.9,en;q=0.8": "zh",
        "en-GB, zh": "en",
        "fr, en;q=0.2, ZH-Hans;q=0.5": "zh",
        "zh;q=0, fr": setting,
        "zh;q=lots, *, ;;": setting,
        "": setting,
    }
    for header, language in wanted.items():
        page = web.browser.get("/jobs", headers={"Accept-Language": header})
        assert f'<html lang="{language}">' in page.text
        assert {"en": "No current jobs", "zh": "当前没有任务"}[language] in page.text
        assert page.headers["vary"] == "Accept-Language"


def test_agent_asks_in_the_browsers_language(model, web, submit, read, eventually):
    model.script = [call("schedule", when="every day at 18:00", ask="Tidy", allow=["write"])]
    web.browser.headers.update(CHINESE)
    submit("/chat", text="Tidy up")
    eventually(lambda: "(?)" in read("/chat"))
    assert "它可以修改工作目录中的文件" in read("/chat")


def test_api_does_not_follow_the_browser(web):
    web.wake.add("every 1h", say="Hi")
    assert "链接或令牌" in web.stranger.get("/", headers=CHINESE).text
    for path in ("/api/jobs", "/api/nowhere"):
        assert web.client.get(path, headers=CHINESE).json() == web.client.get(path).json()


def test_value_in_a_translated_sentence_stays_text(web):
    web.wake.remember('<b>"{fact}"</b>')
    page = web.browser.get("/memory", headers=CHINESE).text
    assert 'aria-label="忘记：&lt;b&gt;&#34;{fact}&#34;&lt;/b&gt;"' in page
