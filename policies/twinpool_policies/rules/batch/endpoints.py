"""Inbound NAT pools and their security rules."""

from __future__ import annotations

import re

from twinpool.model.findings import WARNING
from twinpool.model.node import Node
from twinpool.model.values import has_unknown, show
from twinpool.schema.batch import ENDPOINT_CONFIGURATION, INBOUND_NAT_POOL, SECURITY_GROUP_RULE
from twinpool_policies.rule import Context, Problem, check, declare, rule
from twinpool_policies.rules.batch.common import API, DOCS
from twinpool_policies.rules.constraints import Problems, at_most, distinct, known_each, matching, stated, within

_NAT_SPEC = f"{API} InboundNatPool"
_START, _END, _RULES = "frontendPortRangeStart", "frontendPortRangeEnd", "networkSecurityGroupRules"
_MAX_PORT = 65535
_AGENT_PORTS = (29876, 29877)
_RESERVED_START, _RESERVED_END = 50000, 55000
_MIN_PORTS = 40
_MAX_RULES = 25
_EVERYONE = ("*", "internet", "0.0.0.0/0")

_Span = tuple[int, int, Node]  # the first port, the last, and where they are written


def _overlaps(spans: list[_Span]) -> Problems:
    reach = -1
    for first, last, at in sorted(spans, key=lambda span: span[:2]):
        if first <= reach:
            message = f"The ports {first} to {last} overlap another range, which ends at {reach}."
            yield Problem(at, message, f"Start above {reach}.")
        reach = max(reach, last)


NAT_POOLS = declare(
    "batch-nat-pools",
    "A pool has up to five NAT pools, each with a valid name and backend port of its own.",
    source=_NAT_SPEC,
)


@check(NAT_POOLS, ENDPOINT_CONFIGURATION)
def distinct_nat_pools(endpoints: Node, context: Context) -> Problems:
    yield from at_most(endpoints.at("inboundNatPools"), 5)
    for key in ("name", "backendPort"):
        yield from distinct(nat.at(key) for nat in endpoints.each("inboundNatPools"))


@check(NAT_POOLS, INBOUND_NAT_POOL)
def nat_pool(nat: Node, context: Context) -> Problems:
    form = "up to 77 letters, digits and the signs _.- that start with a letter or digit and do not end in . or -"
    yield from matching(nat.at("name"), r"(?a)[A-Za-z0-9]([\w.-]{0,75}\w)?", "a NAT pool's name", form)
    port = nat.at("backendPort")
    yield from within(port, 1, _MAX_PORT)
    if port.get() in _AGENT_PORTS:
        yield Problem(port, f"{stated(port)}, which Batch reserves.", "Use another port, such as 8080.")


FRONTEND = declare(
    "batch-nat-ports",
    "A front-end range has at least 40 ports from 1 to 65534, outside 50000 to 55000 and every other range.",
    source=_NAT_SPEC,
)


@check(FRONTEND, INBOUND_NAT_POOL)
def frontend_range(nat: Node, context: Context) -> Problems:
    start, end = nat.at(_START), nat.at(_END)
    yield from within(start, 1, _MAX_PORT - 1)
    yield from within(end, 1, _MAX_PORT - 1)
    first, last = start.get(), end.get()
    if first is None or last is None:
        return
    ports, fix = f"{_START} to {_END} is {first} to {last}", "Use a range such as 15000 to 15100."
    if last - first + 1 < _MIN_PORTS:
        yield Problem(end, f"{ports}, which is fewer than {_MIN_PORTS} ports.", fix)
    if first <= _RESERVED_END and last >= _RESERVED_START:
        message = f"{ports}, but Batch reserves {_RESERVED_START} to {_RESERVED_END}."
        yield Problem(start if first >= _RESERVED_START else end, message, fix)


@check(FRONTEND, ENDPOINT_CONFIGURATION)
def frontend_overlaps(endpoints: Node, context: Context) -> Problems:
    spans = [(nat.peek(_START), nat.peek(_END), nat.at(_START)) for nat in endpoints.each("inboundNatPools")]
    return _overlaps([(first, last, at) for first, last, at in spans if first and last and first <= last])


SECURITY = declare(
    "batch-security-rules",
    "A pool has up to 25 security rules, each with its own priority from 150 to 4096, a valid source, "
    "and source ports from 0 to 65535 that do not overlap.",
    source=f"{API} NetworkSecurityGroupRule",
)


@check(SECURITY, ENDPOINT_CONFIGURATION)
def distinct_rules(endpoints: Node, context: Context) -> Problems:
    rules = [entry for nat in endpoints.each("inboundNatPools") for entry in nat.each(_RULES)]
    if len(rules) > _MAX_RULES:
        message = f"The NAT pools have {len(rules)} {_RULES} in all, and the limit is {_MAX_RULES}."
        yield Problem(rules[_MAX_RULES], message, "Merge sources into wider CIDR ranges.")
    yield from distinct(entry.at("priority") for entry in rules)


@check(SECURITY, SECURITY_GROUP_RULE)
def rule_source(entry: Node, context: Context) -> Problems:
    from ipaddress import ip_network  # only pools with security rules pay for it

    yield from within(entry.at("priority"), 150, 4096)
    at = entry.at("sourceAddressPrefix")
    if at.get() and not re.fullmatch(r"\*|[A-Za-z][A-Za-z0-9._]*", at.value):
        try:
            ip_network(at.value, strict=False)
        except ValueError:
            message = f"{stated(at)}, which is not one address, CIDR range or tag."
            yield Problem(at, message, "Use a form such as 10.0.0.0/24, VirtualNetwork or *.")


@check(SECURITY, SECURITY_GROUP_RULE)
def rule_ports(entry: Node, context: Context) -> Problems:
    spans: list[_Span] = []
    for at in known_each(entry, "sourcePortRanges"):
        match = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", f"0-{_MAX_PORT}" if at.value == "*" else at.value or "")
        if match and (first := int(match[1])) <= (last := int(match[2] or match[1])) <= _MAX_PORT:
            spans.append((first, last, at))
        else:
            message = f"{stated(at)}, which is not a port or a range from 0 to {_MAX_PORT}."
            yield Problem(at, message, "Use a form such as 22, 1024-2048 or *.")
    yield from _overlaps(spans)


@rule("batch-nat-open", INBOUND_NAT_POOL, source=f"{DOCS}/pool-endpoint-configuration", severity=WARNING)
def batch_nat_open(nat: Node, context: Context) -> Problems:
    """A NAT pool is not open to everyone, as it is until a rule denies them."""
    if has_unknown(nat.get(_RULES)):
        return
    general = [entry for entry in nat.each(_RULES) if entry.get("sourceAddressPrefix", default="").lower() in _EVERYONE]
    first = min(general, key=lambda entry: entry.get("priority", default=0), default=None)
    if first is None or first.get("access") == "Allow":
        message = f"The port {show(nat.at('backendPort').value)} of each node is open to everyone."
        yield Problem(nat.at(_RULES), message, f"In {_RULES}, allow your own addresses and then deny *.")
