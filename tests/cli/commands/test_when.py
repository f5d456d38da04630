import pytest


def test_when_lists_times_and_creates_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEFUL_HOME", str(tmp_path / "absent"))
    answer = cli("when", "weekdays", "at", "18:00", "--from", "2027-03-12", "-n", "2", "--json")
    assert answer.json["next"] == ["2027-03-12T18:00:00+08:00", "2027-03-15T18:00:00+08:00"]
    assert not (tmp_path / "absent").exists()


def test_when_follows_the_zone_and_calendar_settings(cli, home):
    home.configure({"tz": "Asia/Tokyo", "calendar": "CN"})
    answer = cli("when", "每个工作日9点", "--from", "2025-09-27", "-n", "1", "--json")
    assert answer.json["next"] == ["2025-09-28T09:00:00+09:00"]  # A Sunday that is worked.


@pytest.mark.parametrize(
    ("options", "days"),
    [
        ("-n 2", ["03-12T09", "03-13T09"]),
        ("--times 1", ["03-12T09"]),
        ("--once", ["03-12T09"]),
        ("--until 2027-03-15", ["03-12T09", "03-13T09"]),
        ("--days-match all -n 1", ["08-13T09"]),
    ],
)
def test_when_takes_the_time_options_of_a_job(cli, options, days):
    answer = cli("when", "0 9 13 * FRI", "--from", "2027-03-10", *options.split(), "--json")
    assert [instant[5:13] for instant in answer.json["next"]] == days


@pytest.mark.parametrize(
    "options", ["-n 0", "-n 99999999", "--from soon", "--from 9999-12-31", "--tz Mars"]
)
def test_when_refuses_bad_options(cli, options):
    assert cli("when", "every 1h", *options.split())[:2] == (2, "")
