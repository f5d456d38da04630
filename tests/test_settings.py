import stat

import pytest

from wakeful import Refused


def write(home, text, encoding="utf-8"):
    home.create()
    home.config.write_bytes(text.encode(encoding))


@pytest.mark.parametrize(
    "text",
    [
        'tz = "Asia/Tokyo"\nto = ["手机"]\ndaily_usd = 2',
        '\ufefftz = "Asia/Tokyo"\r\nto = ["手机"]\r\ndaily_usd = 2\r\n',
        '# 设置\nTZ = "asia/tokyo"\nTo = "手机"\ndaily-usd = "2"\nmodel = ""',
    ],
)
def test_config_as_people_save_it_reads_the_same(home, text):
    write(home, text)
    settings = home.settings()
    assert (settings.tz, settings.to, settings.daily_usd) == ("Asia/Tokyo", ("手机",), 2)
    assert settings.model is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("daily_usdd = 5", 'Did you mean "daily_usd"'),
        ("daily_usd = -1", "daily_usd: expected float > 0"),
        ("daily_usd = nan", "daily_usd: expected float > 0"),
        ('tz = "Asia/Shangai"', "Asia/Shanghai"),
        ('quiet_hours = "late"', "late"),
        ("tz = Asia/Tokyo", "line 1"),
        ('tz = "UTC"\nTZ = "UTC"', "set twice"),
        ('[channels]\nphone = "json://x"\ndaily_usd = 1', "channels"),
        ('[channels]\nphone = "json://x"\nquiet_hours = "22:00-08:00"', "above the first"),
    ],
)
def test_bad_config_is_refused_with_its_file_and_cause(home, text, cause):
    write(home, text)
    with pytest.raises(Refused) as refusal:
        home.settings()
    assert str(home.config) in str(refusal.value) and cause in str(refusal.value)


def test_config_in_another_encoding_is_refused_by_name(home):
    write(home, 'tz = "UTC" # 时区', "gbk")
    with pytest.raises(Refused, match="not UTF-8"):
        home.settings()


def test_variable_overrides_the_file(home, monkeypatch):
    write(home, 'daily_tokens = 5\nto = ["a"]')
    monkeypatch.setenv("WAKEFUL_DAILY_TOKENS", "700")
    monkeypatch.setenv("WAKEFUL_TO", "b, c")
    monkeypatch.setenv("WAKEFUL_CHANNELS", '{"b": "json://x"}')
    settings = home.settings()
    assert (settings.daily_tokens, settings.to) == (700, ("b", "c"))
    assert settings.channels == {"b": "json://x"}


def test_writing_keeps_comments_and_spellings_and_makes_the_file_private(home):
    write(home, '# mine\nModel = "old"\n\n[Channels]\nphone = "json://x" # note\n')
    home.configure({"model": "new", "tz": "UTC"})
    home.configure({"team": "json://y"}, table="channels")
    settings = home.settings()
    assert (settings.model, settings.tz, list(settings.channels)) == (
        "new",
        "UTC",
        ["phone", "team"],
    )
    assert "# mine" in home.config.read_text() and "# note" in home.config.read_text()
    assert stat.S_IMODE(home.config.stat().st_mode) == 0o600


def test_slip_in_the_config_does_not_stop_a_running_node(home, wake, clock):
    job = wake.add("in 1 minute", say="still here")
    write(home, "tz = ")
    clock.advance(minutes=1)
    assert wake.runs(job)[0].state == "done"
    assert [f.subject for f in wake.doctor() if f.level == "fault"] == ["config"]
