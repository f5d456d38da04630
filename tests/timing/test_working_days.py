from wakeful.timing.phrases import resolve


def test_receipt_says_that_china_is_followed_and_when_its_dates_are_unknown(open_wakeful):
    wake = open_wakeful()
    job = wake.add("从2040-01-01开始每个工作日9点", say="站会", tz="Asia/Shanghai")
    receipt = wake.receipt(job)
    assert "make-up workdays count" in receipt
    assert "CN has no official dates for 2040" in receipt


def test_job_that_was_stored_with_no_calendar_keeps_its_days(open_wakeful, monkeypatch):
    wake = open_wakeful()
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(resolve, "_CHINA", set())
        wake.add("每个工作日9点", say="站会", name="standup", tz="Asia/Shanghai")
    assert wake.edit("standup", until="2040-01-01").schedule.calendar is None
    assert wake.edit("standup", calendar="CN").schedule.calendar == "CN"
