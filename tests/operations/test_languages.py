"""What people read follows their language. What programs compare does not."""

import pytest

from wakeful.core.fingerprints import fingerprint
from wakeful.errors import Refused
from wakeful.language import speaking

JOBS = [
    ("每个工作日早上9点", {"say": "站会", "name": "first", "nag": "90m"}),
    ("every 90m", {"run": "true", "timeout": "1h30m", "until": "in 3 days"}),
    ("every 2 weeks on monday at 9:00", {"say": "bins"}),
    ("tomorrow at 9:00", {"say": "call"}),
    ("after first", {"run": "true"}),
]


def test_receipts_explanations_findings_and_refusals_are_chinese(open_wakeful, clock, workdir):
    with open_wakeful() as wake:
        job = wake.add("0 * * * *", say="喝水", name="water")
        clock.advance(hours=1)
        (workdir / "jobs.toml").write_text('[[job]]\nname = "a"\nwen = "now"\n')
        with speaking("zh"):
            assert wake.receipt(job).startswith("已添加 water：")
            why = wake.why(job)
            assert why.past[0].endswith("09:00：已运行。")
            assert why.next[-1] == "下次：3月10日 周三 10:00，1 小时后。"
            assert any("当地时间" in finding.text for finding in wake.doctor())
            with pytest.raises(Refused, match="无法删除。请先执行：wakeful cancel water"):
                wake.delete(job)
            with pytest.raises(
                Refused, match="第 3 行，任务“a”：无法识别键“wen”。你要找的是“when”"
            ):
                wake.apply(workdir / "jobs.toml")


def test_exports_and_fingerprints_are_the_same_in_each_language(open_wakeful, workdir):
    wake, seen = open_wakeful(), []
    for code in ("en", "zh"):
        with speaking(code):
            jobs = [wake.add(when, **options) for when, options in JOBS]
            seen.append(([(job.id, fingerprint(job)) for job in jobs], wake.export().text))
    assert seen[0] == seen[1]
    (workdir / "jobs.toml").write_text(seen[0][1], "utf-8")
    with speaking("zh"):
        assert len(wake.apply(workdir / "jobs.toml").unchanged) == len(JOBS)
