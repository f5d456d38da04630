import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from wakeful.web.templating import TEMPLATES


def key_on(web, path):
    return re.search(r'name="_key" value="(\w+)"', web.browser.get(path).text)[1]


def test_every_form_that_changes_something_has_a_key():
    for name in set(TEMPLATES.list_templates()) - {"sign_in.html"}:
        source = TEMPLATES.loader.get_source(TEMPLATES, name)[0]
        for form in re.findall(r'method="post".*?</form>', source, re.DOTALL):
            assert re.search(r"token\(\)|addressed\(", form), name


@pytest.mark.database("sqlite", "postgres")
def test_repeats_get_the_first_answer_at_once_or_after_a_restart(web, start_web, submit):
    key, fields = key_on(web, "/new"), {"when": "now", "action": "run", "text": "true"}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: submit("/new", _key=key, **fields), range(4)))
    (job,) = web.wake.jobs(all=True)
    assert {(each.status_code, each.url.path) for each in answers} == {(200, f"/jobs/{job.id}")}

    web.wake.cancel(job)
    data = {"_csrf_token": web.access.csrf, "_key": key, **fields}
    assert start_web().browser.post("/new", data=data).headers["location"] == f"/jobs/{job.id}"
    submit("/new", _key=key_on(web, "/new"), **fields)
    assert len(web.wake.jobs(all=True)) == 2


def test_refused_form_can_be_sent_again_but_one_that_broke_is_in_doubt(web, submit, monkeypatch):
    job = web.wake.add("every 1h", say="hi")
    assert submit(f"/jobs/{job.id}/delete", _key="k").status_code == 400
    web.wake.cancel(job)
    assert [submit(f"/jobs/{job.id}/delete", _key="k").status_code for _ in "12"] == [200, 200]

    monkeypatch.setattr(web.wake, "run", lambda job: 1 / 0)
    assert [submit("/jobs/x/run", _key="k").status_code for _ in "12"] == [500, 409]
