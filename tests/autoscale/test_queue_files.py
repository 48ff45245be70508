import pytest

from twinpool.autoscale.queues import Arrival, load_queue
from twinpool.model.errors import InputError

HEADER = "minute,tasks,duration\n"


def load(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return load_queue(str(folder / name))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.csv", HEADER + "5,2,7.5"),
        ("q.csv", '\ufeffMonday\r\n\r\n"Tasks"; Minute ;Duration;note\r\n2;5;"7.5";x\r\n;;;\r\n'),
        ("q.tsv", "minute\ttasks\tduration\n# a note\n5\t2.0\t7.5\n"),
        ("q.yaml", "- {minute: 5, tasks: '2', duration: 7.50}"),
        ("q.json", '{"arrivals": [{"minute": 5, "tasks": 2, "duration": 7.5}]}'),
    ],
)
def test_forms_of_one_queue(tmp_path, name, text):
    assert load(tmp_path, name, text) == [Arrival(5, 2, 7.5)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.csv", "1,2,3", "no line names the columns"),
        ("q.csv", HEADER, "no arrivals"),
        ("q.csv", "minute,tasks,tasks,duration\n1,2,3,4", "twice"),
        ("q.csv", HEADER + "1,2,3\n1,2", "line 3: duration is missing"),
        ("q.csv", HEADER + "1,2,7,5", "line 2: it has more values"),
        ("q.csv", HEADER + "1,2,nan", "plain number"),
        ("q.csv", HEADER + "1,2.000,3", "units or thousands"),
        ("q.csv", HEADER + "1,2.5,3", "whole number"),
        ("q.csv", HEADER + "-1,2,3", "minute is -1"),
        ("q.csv", HEADER + "1,2,0", "duration is 0"),
        ("q.csv", HEADER + "1,1e9,3", "at most 200,000 tasks"),
        ("q.yaml", "minute: 1", "expected a list"),
        ("q.yaml", "[1]", "arrival 1: expected a mapping"),
        ("q.yaml", "- {minute: 1, tasks: true, duration: 1}", "plain number"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, name, text)
