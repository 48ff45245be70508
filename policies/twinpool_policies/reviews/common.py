"""What every review shares: its options, its result, and the levels and waivers that settle each finding."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from datetime import date
from typing import NamedTuple

import twinpool_policies.rules  # noqa: F401  (registers them)
from twinpool.guard.comparison import Target
from twinpool.guard.verdict import Approval, Verdict
from twinpool.model.changes import IN_PLACE, Change
from twinpool.model.errors import InputError
from twinpool.model.findings import ERROR, WARNING, Finding
from twinpool.model.values import Body, has_unknown, reveal
from twinpool.schema.reading import Reading
from twinpool.stack.settings import Settings, parse_date, unknown_rule
from twinpool_policies.rule import RULES, Context

__all__ = ["RULES", "Options", "Review", "demote_retirements", "is_faulty", "reading_findings", "settle"]


class Options(NamedTuple):
    settings: Settings
    today: date
    project: str = ""
    stack: str | None = None  # without it no token can be computed
    from_file: bool = False  # the input is a file that people can read, and not a running program's

    @property
    def context(self) -> Context:
        return Context(self.settings.catalog, self.today)


class Review(NamedTuple):
    findings: list[Finding]
    verdict: Verdict = Verdict(Approval(None, ""))

    @property
    def changes(self) -> dict[Target, list[Change]]:
        return {ruling.target: ruling.comparison.changes for ruling in self.verdict.rulings}

    @property
    def token(self) -> str | None:
        return self.verdict.decision.token


def reading_findings(reading: Reading, options: Options, *, in_programs: bool = False) -> list[Finding]:
    """`in_programs` reports plain secrets there too: in azure-native's errors, only encrypted config is masked."""
    fix = "Encrypt it (`pulumi config set --secret --path`), or use a secure parameter or a managed identity."
    message = "This secret is written in plain text, so Pulumi shows it in any error or log that quotes it."
    exposed = reading.plain_secrets if options.from_file or in_programs else ()
    return reading.findings + [Finding("plain-secret", WARNING, path, message, fix) for path in exposed]


def is_faulty(findings: Iterable[Finding], *, deployed: bool = False) -> bool:
    """Whether the input cannot be deployed, whatever its limits allow. Dates may have overtaken a `deployed` one."""
    rules = (RULES[finding.rule] for finding in findings if finding.severity == ERROR)
    return any(not (rule.limit or (deployed and rule.retirement)) for rule in rules)


def demote_retirements(findings: Iterable[Finding], changes: Iterable[Change] | None) -> Iterator[Finding]:
    """For capacity that is deployed and stays: blocking it would block the way off the retired hardware too.

    `changes` are those from the deployed body, or None if nothing is deployed.
    """
    stays = changes is not None and all(change.effect is IN_PLACE or change.undecided for change in changes)
    for finding in findings:
        if stays and finding.severity == ERROR and RULES[finding.rule].retirement:
            yield finding._replace(severity=WARNING, message=f"{finding.message} It is deployed, and may stay.")
        else:
            yield finding


def settle(findings: Iterable[Finding], names: Collection[str], own_waivers: object, options: Options) -> list[Finding]:
    """Applies levels and waivers. `names` are those that the resource goes by."""
    own, problems = _usable(reveal(own_waivers))
    waivers = own + [
        waiver
        for waiver in options.settings.waivers
        if waiver["resource"].partition("/")[0] in names or waiver["resource"] in names
    ]
    settled = []
    for finding in dict.fromkeys([*findings, *problems]):
        rule = RULES[finding.rule]
        level = None if rule.fixed else options.settings.level(rule.name)
        covering = [] if rule.fixed else [waiver for waiver in waivers if _covers(waiver, finding, names)]
        expiries = [parse_date(waiver["expires"]) if "expires" in waiver else date.max for waiver in covering]
        if level == "disabled" or any(options.today <= day for day in expiries):
            continue
        if expiries:
            finding = finding._replace(message=f"{finding.message} Its waiver expired on {max(expiries)}.")
        if level == "advisory" or (level == "mandatory" and rule.severity == WARNING):
            finding = finding._replace(severity=WARNING if level == "advisory" else ERROR)
        settled.append(finding)
    return settled


def _covers(waiver: Body, finding: Finding, names: Collection[str]) -> bool:
    if waiver["rule"] != finding.rule:
        return False
    resource = waiver.get("resource")
    if resource is None or resource in names:
        return True
    part = finding.path[1] if finding.path[:1] in (("pools",), ("workloads",)) and len(finding.path) > 1 else None
    return part is not None and resource in (part, *(f"{name}/{part}" for name in names))


def _usable(waivers: object) -> tuple[list[Body], list[Finding]]:
    if not isinstance(waivers, list):
        return [], []
    usable, problems = [], []
    for index, waiver in enumerate(waivers):
        if has_unknown(waiver) or "rule" not in waiver or not waiver.get("reason"):
            continue  # reading has reported it
        key = "rule"
        try:
            if waiver["rule"] not in RULES:
                raise InputError(unknown_rule(waiver["rule"], RULES))
            if RULES[waiver["rule"]].fixed:
                raise InputError(f"{waiver['rule']} cannot be waived.")
            if (key := "expires") in waiver:
                parse_date(waiver[key])
            usable.append(waiver)
        except InputError as error:
            problems.append(
                Finding("waiver", ERROR, ("waivers", index, key), str(error), "Correct or remove the waiver.")
            )
    return usable, problems
