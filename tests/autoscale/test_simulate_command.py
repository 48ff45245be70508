import argparse
import io
import json

import pytest

from twinpool.autoscale.queues import PROFILES
from twinpool.catalog.hardware import default_catalog
from twinpool.model.errors import InputError
from twinpool_cli.commands import simulate

TWO_NODES = "$TargetDedicatedNodes = 2"


@pytest.fixture
def command(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments):
        parser = argparse.ArgumentParser()
        simulate.configure(parser)
        assert simulate.run(parser.parse_args(arguments)) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("queue", PROFILES)
def test_three_charts_fit_80_columns(command, queue):
    lines = command("--max", "8", "--price", "3.5", "--queue", queue).splitlines()
    tasks = sum(arrival.tasks for arrival in PROFILES[queue])
    assert {"Nodes", "Waiting tasks", "Cost so far (USD)", f"Tasks    {tasks} of {tasks} finished"} <= set(lines)
    assert max(map(len, lines)) == 80


def test_a_missing_price_is_unknown(command):
    assert "Cost     unknown" in command("--max", "2")
    report = json.loads(command("--max", "2", "--spot", "--vm-size", "Standard_D4ds_v5", "--format", "json"))
    assert report["summary"]["cost"] is None


def test_json_prices_a_size_from_the_catalog(command):
    size = "Standard_NC4as_T4_v3"
    report = json.loads(command("--formula", TWO_NODES, "--hours", "3", "--vm-size", size, "--format", "json"))
    assert report["summary"]["cost"] == pytest.approx(6 * default_catalog().batch_price(size, spot=False))
    assert [moment["minute"] for moment in report["timeline"]] == list(range(180))


def test_a_file_and_standard_input_read_alike(command, tmp_path, monkeypatch):
    content = f"\ufeff{TWO_NODES};\r\n".encode()
    (tmp_path / "formula.txt").write_bytes(content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert command(str(tmp_path / "formula.txt")) == command("-") == command("--formula", TWO_NODES)


def test_the_start_time_reaches_the_formula(command):
    formula = "$TargetDedicatedNodes = time().weekday"
    assert "3 at the peak" in command("--formula", formula, "--hours", "1", "--start", "2029-01-03")


def test_warnings_and_failed_evaluations_are_shown(command):
    output = command("--formula", "$TargetDedicatedNodes = avg($PendingTasks.GetSample(TimeInterval_Hour))")
    assert "no ceiling" in output
    assert "1 of the evaluations failed" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give one formula"),
        (["--formula", TWO_NODES, "--spot"], "give one formula"),
        (["--min", "3", "--max", "2"], "no lower than --min"),
        (["--formula", "x = (1"], "line 1, column 7"),
        (["missing.txt"], "missing.txt"),
        (["--max", "2", "--queue", "bursty"], "burst, steady, workday"),
        (["--max", "2", "--vm-size", "Standard_None"], "no size Standard_None"),
        (["--max", "2", "--start", "noon"], "not a time"),
    ],
)
def test_bad_input(command, arguments, message):
    with pytest.raises(InputError, match=message):
        command(*arguments)


@pytest.mark.parametrize("option", ["--slots=0", "--interval=1", "--price=nan", "--hours=1e9", "--boot=soon"])
def test_options_out_of_range_exit_2(command, option):
    with pytest.raises(SystemExit, match="2"):
        command("--max", "2", option)
