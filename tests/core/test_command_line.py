import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinpool.stack.command_line import CommandLine, matches


@pytest.mark.parametrize(
    ("line", "operation", "stack"),
    [
        ("up -ys dev", "up", "dev"),
        ("up -ysdev", "up", "dev"),
        ("update -s=dev", "up", "dev"),
        ("up --stack=acme/training/dev -yf", "up", "acme/training/dev"),
        ("up -s old --stack dev", "up", "dev"),
        ("-C destroy up", "up", None),
        ("-C infra destroy", "destroy", None),
        ("--cwd infra --color never -v 3 down -y", "destroy", None),
        ("dn -r=false", "destroy", None),
        ("up -m destroy", "up", None),
        ("up --message -sprod", "up", None),
        ("up -ym -s", "up", None),
        ("pre -r -s dev", "preview", "dev"),
        ("up -- -s dev", "up", None),
        ("", "", None),
    ],
)
def test_the_operation_and_the_stack(line, operation, stack):
    parsed = CommandLine(line.split(), {})
    assert (parsed.operation, parsed.value("stack")) == (operation, stack)


def test_a_variable_gives_an_option_that_the_line_does_not():
    variables = {"PULUMI_OPTION_STACK": "prod", "PULUMI_OPTION_REPLACE": 'a,"b,c"', "PULUMI_OPTION_IGNORE_PROTECT": "1"}
    parsed = CommandLine(["up", "-s", "dev", "--target-replace", "d,e", "--policy-pack", "x,y"], variables)
    assert parsed.value("stack") == "dev" and parsed.forced == ["a", "b,c", "d,e"]
    assert parsed.values("policy-pack") == ["x", "y"] and parsed.is_set("ignore-protect")
    assert not CommandLine(["up", "--ignore-protect=false"], variables).is_set("ignore-protect")


@given(st.text(), st.sampled_from(["-m", "-ym", "--message", "--config"]))
def test_no_value_is_taken_for_a_command_or_an_option(text, option):
    parsed = CommandLine([option, text, "up", "-s", "dev"], {})
    assert (parsed.operation, parsed.values("stack")) == ("up", ["dev"])


def test_patterns():
    urn = "urn:pulumi:dev::training::twinpool:index:Cluster$azure-native:batch:Pool::a-b"
    assert matches(urn, ["**Pool::a-*"]) and matches(urn, [urn]) and not matches(urn, ["*::a-b", urn[:-1]])
