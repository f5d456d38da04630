"""Generated requests. No node fires jobs here, so no generated command is ever run."""

import os
from collections import Counter

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

EXAMPLES = int(os.environ.get("EXAMPLES", 3))
SENDING = ["add_channel", "test_channel"]
"""These would send to a generated address."""
FILES = ("file", "watch", "source")
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def confine(case, workdir, turn):
    """Keeps paths in the test's folder, and makes every other request one about something real."""
    body = case.body if isinstance(case.body, dict) else {}
    for part in (body, case.query or {}):
        part.update({key: str(workdir) for key in ("workdir", "path") if key in part})
        part.update({key: str(workdir / "jobs.toml") for key in FILES if key in part})
    if case.path.endswith("/wait"):
        case.query = {"timeout": 0}
    if turn % 2:
        if "job" in (case.path_parameters or {}):
            case.path_parameters["job"] = "known"
        if case.path == "/api/jobs" and body:
            body |= {"when": "every 1h", "say": None, "run": None, "ask": "hi"}


def test_no_generated_request_breaks_the_server_or_its_contract(start_web, workdir):
    web, statuses = start_web(agent=lambda turn: "never called"), Counter()
    (workdir / "jobs.toml").write_text('[[job]]\nname = "tea"\nwhen = "every 1h"\nsay = "Tea"\n')
    document = web.client.get("/api/openapi.json").json()
    assert document.pop("security") == [{"token": []}]  # Or many requests would stop at the guard.
    schema = schemathesis.openapi.from_dict(document)
    token = {"Authorization": f"Bearer {web.access.token}"}

    for found in schema.exclude(operation_id=SENDING).get_all_operations():
        operation = found.ok()
        web.wake.change("cancel", ["known"])
        web.wake.add("every 1h", say="hi", name="known")
        cases = operation.as_strategy()
        if operation.body or operation.query:
            cases |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)

        @given(cases)
        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        def send(case):
            confine(case, workdir, statuses.total())
            answer = case.call_and_validate(base_url=web.url, headers=token, checks=CHECKS)
            statuses[answer.status_code] += 1

        send()

    assert {200, 400, 404} <= statuses.keys() and 401 not in statuses
    assert not any(run.attempt for run in web.wake.runs(limit=None))
