import os
import subprocess
import sys

import pytest

from wakeful.timing import check_zone


def test_zone_names_take_any_letter_case():
    assert [check_zone(name) for name in ("america/NEW_york", " utc")] == [
        "America/New_York",
        "UTC",
    ]


@pytest.mark.parametrize(
    ("variable", "answer"), [("Asia/Tokyo", "Asia/Tokyo"), ("CST-8", "Refused")]
)
def test_local_zone_is_the_users_and_never_utc_by_accident(variable, answer):
    code = "from wakeful.timing import local_zone; print(local_zone())"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"TZ": variable},
        capture_output=True,
        text=True,
    )
    assert answer in (done.stdout + done.stderr).splitlines()[-1]
