import csv
import random
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
import pytest

from wakeful.errors import Refused
from wakeful.language import speaking
from wakeful.timing import Once, parse_schedule

NOW = datetime.fromisoformat("2027-03-10T14:20:00+08:00")


def table(name):
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="\t"))


def parse(text, now=NOW, tz="Asia/Shanghai", **options):
    return parse_schedule(text, now=now, tz=tz, **options)


def every_case():
    for row in table("phrases/accepted.tsv"):
        yield NOW, parse(row["when"])
    for row in table("cases.tsv"):
        if not row["expected"].startswith("refuse"):
            words, now = row["options"].split(), datetime.fromisoformat(row["from"])
            options = {words[0][2:].replace("-", "_"): words[1]} if words else {}
            yield now, parse(row["when"], now, row["tz"], **options)
    yield NOW, parse("every 30m", hours="22:00-06:00", calendar="de-by", until="april 1", times=5)
    yield from ((NOW, parse(event)) for event in ("now", "after Backup", "webhook", "idle 90m"))


def invented_cases():
    """Cron from random fields, and the start of one phrase with the end of another."""
    chance = random.Random(0)
    fields = (
        "0 30 */15 */7 5,35 10-20 *",
        "9 0 * 9-17 */6 22-2 1,2,8,13,20",
        "* * * 1 1,15 10-20 L L-2 LW 15W */10",
        "* * * 3 NOV-MAR 1,7 */3",
        "* * * 1-5 0 SAT,SUN FRI#2 L5 1,3,5",
    )
    phrases = [re.findall(r"[a-zA-Z]+ ?|\d+|.", r["when"]) for r in table("phrases/accepted.tsv")]
    texts = [" ".join(chance.choice(field.split()) for field in fields) for _ in range(200)]
    for one, other in (chance.sample(phrases, 2) for _ in range(2000)):
        pieces = one[: chance.randint(0, len(one))] + other[chance.randrange(len(other)) :]
        texts.append("".join(pieces))
    for text in texts:
        with suppress(Refused):
            yield NOW, parse(text)


def behaviour(schedule, now):
    slots = [schedule.first(now)]
    while len(slots) < (3 if schedule.days.holiday else 30) and slots[-1]:
        slots.append(schedule.next_after(slots[-1]))
    return slots if slots[0] else schedule.rule, schedule.times


@pytest.mark.parametrize("cases", [every_case, invented_cases])
def test_chinese_description_can_be_pasted_back(cases):
    wrong = []
    with speaking("zh"):
        for now, schedule in cases():
            text = schedule.describe()
            try:
                again = parse(text, now, schedule.tz)
            except Refused as refusal:
                wrong.append(f"{text}: {refusal}")
                continue
            if behaviour(again, now) != behaviour(schedule, now) or again.describe() != text:
                wrong.append(f"{text}: {again.describe()}")
            if isinstance(schedule.rule, Once) and re.search("[a-z]", text):
                wrong.append(text)
    assert wrong == []


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("tomorrow 8pm", "2027年3月11日 周四 20:00，仅一次"),
        ("0 18 * * 1-5", "每周一至周五 18:00"),
        ("每个工作日早上9点", "每个工作日（CN） 09:00"),
        ("every other friday at 4pm, 3 times", "每两周的周五 16:00，共 3 次"),
        ("*/15 9-17 * * *", "09:00至17:45，每 15 分钟"),
        ("0 9 * * L5", "每月最后一个周五 09:00"),
        ("每年中秋节前一天", "每年农历八月十五前 1 天 09:00"),
        ("每年冬至", "每年的冬至 09:00"),
        ("every easter", "每年的复活节 09:00"),
    ],
)
def test_description_is_in_chinese(text, description):
    with speaking("zh"):
        assert parse(text).describe() == description


def test_stored_schedule_is_the_same_in_each_language_and_its_notes_follow_the_reader():
    with speaking("zh"):
        schedule = parse("工作日")
        assert "调休上班日照常运行" in schedule.notes()[1]
    assert msgspec.json.encode(schedule) == msgspec.json.encode(parse("工作日"))
    assert schedule.notes()[0] == "No time was given, so it is 09:00."


def test_refusal_is_in_chinese_and_echoes_what_was_written():
    with speaking("zh"), pytest.raises(Refused) as refusal:
        parse("每3个月")
    assert str(refusal.value) == "“每3个月”没有说明是哪一天。请写成“每3个月的1号”。"
