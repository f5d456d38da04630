from itertools import product
from typing import get_args

import pytest

from wakeful import Refused
from wakeful.core.runs import RunState, check_move

LEGAL = {
    "queued": "running cancelled skipped interrupted",
    "running": "queued review done failed cancelled skipped interrupted",
    "review": "queued done cancelled",
}


@pytest.mark.parametrize(("old", "new"), list(product(get_args(RunState), repeat=2)))
def test_run_makes_only_the_legal_moves(old, new):
    if new in LEGAL.get(old, "").split():
        assert check_move(old, new) is None
    else:
        with pytest.raises(Refused, match=f"is {old} cannot become {new}"):
            check_move(old, new)
