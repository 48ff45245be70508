"""Bad input gets one message, untidy input reads as clean input does, and nothing gives a traceback."""

import copy
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cli import samples
from twinpool.model.errors import InputError
from twinpool.text import documents
from twinpool.text.documents import Document

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
FAULTY = samples.resource("n1-standard-7")
ENTRIES = samples.deployed_entries(samples.spec())
KINDS = {
    "resource": samples.resource(name=samples.CLUSTER_NAME, **samples.CREATED),
    "job": samples.job(),
    "pipeline": samples.pipeline(),
    "template": samples.template(samples.arm_resource()),
    "data plane": samples.data_plane_pool(state="active", enableInterNodeCommunication=True),
    "stack": samples.stack(
        research=samples.spec(
            workloads={"w": {"workerPoolSpecs": [{"pool": "cpu", "containerSpec": {"imageUri": "a/b:1"}}]}}
        )
    ),
    "export": samples.export(*ENTRIES),
    "preview": samples.preview(*(samples.step("update", each, copy.deepcopy(each)) for each in ENTRIES)),
}
ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        -1,
        0,
        1.5,
        10**30,
        "",
        "x",
        "[x]",
        "[secret]",
        "a::b::c::d",
        [],
        [None],
        [[]],
        ["x"],
        {},
        {"x": {}},
        {"secure": "c"},
    ]
)
fuzz = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck), max_examples=40
)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.yaml", "a: [1", "not valid YAML"),
        ("a.yaml", "a:\n\tb: 1", "not tabs"),
        ("a.json", '{"a": 1,\n}', "not valid JSON"),
        ("a.json", '{"vmSize": NaN}', "not a number"),
        ("a.yaml", "a: 1\nb: 2\na: 3", "line 3: the key 'a' is given twice; the first is on line 1"),
        ("a.json", '[{"a": 1,\n"a": 2}]', "line 2: the key 'a' is given twice"),
        ("a.json", '[{"a": 1, "a": 2}, ', "not valid JSON"),
        ("a.yaml", "", "empty"),
        ("a.yaml", "# nothing\n---\n", "empty"),
        ("a.yaml", b"\x89PNG\r\n\x1a\n\x00\xff", "not UTF-8"),
        ("a.yaml", BOMB, "aliases expand"),
        ("a.yaml", "&a [*a]", "no finished anchor"),
        ("a.yaml", "[" * 101 + "]" * 101, "nests deeper"),
        ("a.json", "[" * 101 + "]" * 101, "nests deeper"),
        ("a.json", "[" * 200_000 + "]" * 200_000, "nests deeper"),
        ("a.json", '{"vmSize": "\\ud800"}', "surrogate"),
        ("a.yaml", 'vmSize: "\\ud800"', "not valid YAML"),
        ("a.yaml", "just words", "nothing that twinpool checks"),
        ("a.json", "[]", "nothing that twinpool checks"),
        ("a.json", samples.template(), "nothing that twinpool checks"),
        ("a.json", {"type": "Microsoft.Compute/x", "properties": {"vmSize": "x"}}, "nothing that twinpool checks"),
        ("a.yaml", {"config": {"clusters": [1]}}, "must be an object"),
        ("a.yaml", {"config": {"clusters": {"secure": "v1:a"}}}, "encrypted as a whole"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_one_message(cli, name, content, said):
    result = cli.check(cli.write(name, content))
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert result.err.startswith(f"twinpool: {name}: ")
    assert said in result.err


def test_unusable_arguments(cli, monkeypatch):
    file = cli.write("a.json", FAULTY)
    Path("folder").mkdir()
    for arguments in (
        ["missing"],
        ["x" * 5000],
        ["folder"],
        [file, "--against", "folder"],
        [file, "--cluster", "missing"],
        [file, "--as-of", "soon"],
        ["-", "--against", "-"],
    ):
        assert cli.check(*arguments).status == 2
    monkeypatch.setattr(documents, "MAX_BYTES", 10)
    assert "larger than the limit" in cli.check(file).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_windows_files(cli, name, encoding):
    clean = cli.check(cli.write(name, FAULTY))
    cli.write(name, Path(name).read_text().replace("\n", "\r\n").encode(encoding))
    assert cli.check(name) == clean


def test_a_merged_value_is_placed_where_it_is_written(cli):
    text = """resourcePools:
    - &a
      id: a
      machineSpec: {machineType: n1-standard-7}
      replicaCount: '1'
    - {<<: *a, id: b}
    """
    assert [error["line"] for error in cli.check(cli.write("a.yaml", text)).errors] == [4, 4]


def places(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(item, (*path, key))


@pytest.mark.parametrize("kind", KINDS)
@fuzz
@given(data=st.data())
def test_any_value_anywhere_on_either_side(cli, kind, data):
    changed = owner = json.loads(json.dumps(KINDS[kind]))
    *steps, last = data.draw(st.sampled_from(list(places(changed))))
    for step in steps:
        owner = owner[step]
    owner[last] = data.draw(ODD_VALUES)
    files = [cli.write("changed.json", changed), cli.write("clean.json", KINDS[kind])]
    new, old = data.draw(st.permutations(files))
    result = cli.check(*([files[0]] if kind == "preview" else [new, "--against", old]), format="text")
    assert bool(result.err) == (result.status == 2)
    assert "crashed" not in result.out


@settings(fuzz, max_examples=300)
@given(st.text(" \n\t{}[]:,-\"'\\/*&#<!|?a1u\x85", max_size=30), st.sampled_from(["a.json", "a.yaml"]))
def test_any_text_is_refused_or_has_a_line_for_each_value(text, name):
    try:
        document = Document(name, text)
    except InputError as error:
        assert str(error).startswith(name)
    else:
        assert all(1 <= document.locate(path).line <= len(document.lines) for path in places(document.data))


@pytest.mark.parametrize("content", KINDS.values(), ids=KINDS)
def test_both_parsers_agree_on_lines(content):
    text = json.dumps(content, indent=1)
    as_json, as_yaml = Document("a.json", text), Document("a.yaml", text)
    assert as_json.data == as_yaml.data == yaml.safe_load(text)
    assert all(as_json.locate(path) == as_yaml.locate(path) for path in places(content))
