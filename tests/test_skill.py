import re
import shlex
from pathlib import Path

from tests.scripted_model import ScriptedModel
from wakeful.cli import main

SKILL = Path(__file__).parent.parent / "skills" / "wakeful" / "SKILL.md"
_, FRONT, BODY = SKILL.read_text(encoding="utf-8").split("---\n", 2)
COMMANDS = [
    shlex.split(line)
    for block in re.findall(r"```sh\n(.*?)```", BODY, re.DOTALL)
    for line in block.splitlines()
]


def test_front_matter_meets_the_agent_skills_format():
    # A second ": " would end a plain YAML value, and fails here too.
    fields = dict(line.split(": ") for line in FRONT.splitlines())
    assert fields.keys() == {"name", "description", "license", "compatibility"}
    assert fields["name"] == SKILL.parent.name
    assert len(fields["description"]) <= 1024 and len(fields["compatibility"]) <= 500


def test_its_commands_work_in_order_and_grant_nothing(open_wakeful):
    with ScriptedModel() as model:
        model.configure()
        assert [words for words in COMMANDS if main(words[1:]) != 0] == []
    wake = open_wakeful(clock=None)
    assert {job.name: (job.state, job.spec.allow) for job in wake.jobs(all=True)} == {
        "bread": ("cancelled", ()),
        "disk": ("active", ()),
        "daily-report": ("active", ()),
    }
    assert wake.runs("disk")[0].state == "done"
