"""Runs the rules on one body."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cache

import twinpool_policies.rules  # noqa: F401  (registers them)
from twinpool.model.findings import ERROR, Finding
from twinpool.model.node import Node
from twinpool.model.types import Shape, element
from twinpool.model.values import Body, Undecided, conceal, has_secret, reveal
from twinpool_policies.rule import CHECKS, RULES, Context


def run_rules(shape: Shape, body: Body, context: Context, only: Collection[Shape] | None = None) -> list[Finding]:
    """Judges a body that was read against the shape. Secrets are judged too, and never printed."""
    others = [node.value for node in (context.cluster, context.before) if node]
    if not has_secret([body, *others]):
        return list(_run(shape, Node(body), context, only))

    def run(view: Callable[[Body], Body]) -> list[Finding]:
        cluster, before = (node and Node(view(node.value)) for node in (context.cluster, context.before))
        return list(_run(shape, Node(view(body)), context._replace(cluster=cluster, before=before), only))

    findings = run(reveal)
    return redact(findings, run(conceal)) if findings else []


def redact(findings: list[Finding], without_secrets: list[Finding]) -> list[Finding]:
    """A finding keeps its words only if the same words came out when the secrets were unknown."""
    safe = set(without_secrets)
    return [
        finding
        if finding in safe
        else finding._replace(
            message=f"A secret value breaks this rule: {RULES[finding.rule].summary}",
            fix="Correct it. The details are withheld, since they could give the secret away.",
        )
        for finding in findings
    ]


@cache
def _nested(shape: Shape) -> dict[str, tuple[Shape, bool]]:
    """The fields that hold objects: their shape, and whether they hold many."""
    return {
        name: (inner, inner is not field.type)
        for name, field in shape.fields.items()
        if isinstance(inner := element(field.type), Shape)
    }


def _run(shape: Shape, node: Node, context: Context, only: Collection[Shape] | None) -> Iterator[Finding]:
    if not isinstance(node.value, dict):
        return
    checks = CHECKS.get(shape, []) if only is None or shape in only else []
    for rule, check in checks:
        try:
            for problem in check(node, context):
                severity = problem.severity or rule.severity
                yield Finding(rule.name, severity, problem.at.path, problem.message, problem.fix)
        except Undecided:
            continue
        except Exception as error:
            message = f"The rule crashed with {type(error).__name__}, so this value is unchecked."
            yield Finding(rule.name, ERROR, node.path, message, "Report it to twinpool, and waive the rule meanwhile.")
    nested = _nested(shape)
    for name, value in node.value.items():
        if name in nested:
            inner, many = nested[name]
            for child in node.each(name) if many else (Node(value, name, node),):
                yield from _run(inner, child, context, only)
