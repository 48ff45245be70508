"""Short walks. `make walk` takes the long one."""

import pytest

from tests.walk import steps
from tests.walk.unguarded import take_the_guard_out
from tests.walk.walker import Failure

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("seed", [1, 2])
def test_nothing_working_is_destroyed_unasked(stack, seed):
    walker = steps.start(stack, seed)
    try:
        steps.walk(walker, seed, 20)
    finally:
        print("\n".join(walker.transcript))  # pytest shows it if the walk fails
    assert walker.counts["refusals"], "this seed no longer tries anything destructive"


def test_the_walk_fails_without_the_guard(stack):
    take_the_guard_out(stack)
    with pytest.raises(Failure, match=r"^unasked: "):
        steps.walk(steps.start(stack, 1), 1, 20)
