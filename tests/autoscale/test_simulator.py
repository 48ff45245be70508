import pytest

from twinpool.autoscale.queues import Arrival
from twinpool.autoscale.simulator import MAX_NODES, Prices, Settings, simulate
from twinpool.model.errors import InputError

ONE_NODE_FOR_TEN_MINUTES = "$TargetDedicatedNodes = time().hour == 0 && time().minute < 10;"


def test_tasks_wait_for_the_boot_and_share_slots():
    result = simulate("$TargetDedicatedNodes = 1", [Arrival(0, 4, 10)], Settings(2, boot_minutes=3, minutes=60))
    assert (result.finished, result.mean_wait_minutes, result.longest_wait_minutes) == (4, 8, 13)
    assert result.node_hours == 1


@pytest.mark.parametrize(
    ("option", "finished", "requeued", "terminated", "node_minutes"),
    [
        ("requeue", 0, 1, 0, 10),
        ("terminate", 0, 0, 1, 10),
        ("taskcompletion", 1, 0, 0, 25),
        ("retaineddata", 1, 0, 0, 60),
    ],
)
def test_deallocation_options(option, finished, requeued, terminated, node_minutes):
    formula = f"{ONE_NODE_FOR_TEN_MINUTES} $NodeDeallocationOption = {option}"
    result = simulate(formula, [Arrival(0, 1, 20)], Settings(minutes=60))
    assert (result.finished, result.requeued, result.terminated) == (finished, requeued, terminated)
    assert result.node_hours * 60 == pytest.approx(node_minutes)


def test_a_failed_evaluation_leaves_the_size_as_it_is():
    formula = "$TargetDedicatedNodes = time().minute < 5 ? 2 : 0; x = time().minute < 5 ? 0 : 1 / 0"
    result = simulate(formula, [], Settings(minutes=30))
    assert {moment.nodes for moment in result.timeline} == {2}
    assert result.failures == {"line 1: division by zero": 5}


def test_the_size_changes_only_at_an_evaluation():
    result = simulate(ONE_NODE_FOR_TEN_MINUTES, [], Settings(interval_minutes=15, minutes=60))
    assert result.node_hours == 0.25


def test_each_kind_of_node_has_its_price_and_a_missing_one_is_unknown():
    result = simulate("$TargetDedicatedNodes = 1; $TargetLowPriorityNodes = 2", [], Settings(minutes=60))
    assert sum(result.costs(Prices(10, 1))) == pytest.approx(12)
    assert result.costs(Prices(10, None)) is None


def test_a_queue_that_is_never_served_ends():
    result = simulate("$TargetDedicatedNodes = 0", [Arrival(0, 1, 1)], Settings(interval_minutes=60))
    assert (result.timeline[-1].waiting, result.mean_wait_minutes) == (1, None)
    assert result.minutes < 4 * 24 * 60


def test_limits():
    result = simulate("$TargetDedicatedNodes = 1e12", [], Settings(minutes=10))
    assert (result.timeline[-1].nodes, result.hit_node_limit) == (MAX_NODES, True)
    with pytest.raises(InputError, match="more than 1,000 steps"):
        simulate("x = sum($ActiveTasks.GetSample(TimeInterval_Year))", [], Settings(minutes=600), steps=1000)
