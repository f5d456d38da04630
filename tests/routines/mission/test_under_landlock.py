"""What a person is told where commands cannot write, as in a container."""

import pytest

from tests.routines.mission.crew import story

pytestmark = pytest.mark.backend("Landlock")


def test_plan_warns_of_a_check_that_could_never_pass(repo, plan):
    assert "needs the grant host here" in plan(story("a", check="touch built && test -f a"))
