"""A verdict as findings, and the same refusals where the provider makes them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from twinpool.guard.comparison import Target
from twinpool.guard.verdict import Outcome, Ruling, Verdict
from twinpool.model.changes import destructive
from twinpool.model.findings import ERROR, WARNING, Finding, listed
from twinpool.model.values import Body, Path, dig

Origin = Callable[[Target, Path], Path]

_LISTED = 12
_FIXED_NAME = "Its name is fixed, so it is deleted first: if the new one cannot be created, there is none."
_PROTECTED = "It is protected, and Pulumi replaces nothing that is: deploy `protect: false` first."
_WORK_FIRST = "Work under way ends first: jobs would be cancelled only with cancelJobsOnDelete."
_DRAIN = (
    "Give the pool another poolName, so that a new one replaces it, or first deploy a fixed size of 0 and wait for "
    "its nodes to go. No token helps: Azure refuses the update."
)
LET_WORK_END = "Let it end or cancel it, or deploy cancelJobsOnDelete: true, and run the command again."
LET_RUN_END = (
    "Undo the edit, let the run end or cancel it, give the new run another name, or set cancelJobsOnDelete: true."
)


class Remedy(NamedTuple):
    """Under which rule a change is refused, and where its token goes."""

    rule: str
    where: str


ON_CLUSTER = Remedy("replace-approval", "on the cluster")
ON_RESOURCE = Remedy("replace-approval", "on the resource")
ON_FOUNDATION = Remedy("replace-approval", "on the Foundation")
ON_ITS_CLUSTERS = Remedy("replace-approval", "on each cluster that stands on the Foundation")
IN_SETTINGS = Remedy("immutable-field", "in the list under `settings` in the pack's config")


def cluster_findings(verdict: Verdict, spec: Body, origin: Origin, remedy: Remedy = ON_CLUSTER) -> Iterator[Finding]:
    """One finding for all that the cluster loses, since one token approves it."""
    yield from _undecided(verdict, origin)
    yield from _obstacles(verdict, origin)
    doomed = [(each.target, change) for each in verdict.losses for change in destructive(each.comparison.changes)]
    if not doomed:
        return
    lines = [*_some([f"  {target.label}: {change}" for target, change in doomed]), *_losses(verdict)]
    if any(each.comparison.deployed.protected for each in verdict.losses) and spec.get("protect") is not False:
        lines.append(_PROTECTED)
    paths = [origin(target, change.path) for target, change in doomed]
    path = next((path for path in paths if dig(spec, *path) is not None), paths[0])
    if verdict.decision.outcome is Outcome.APPROVED:
        message = "\n".join(["This destructive change is approved:", *lines])
        yield Finding("replace-approved", WARNING, path, message, "The token can be removed once it is deployed.")
    else:
        message = "\n".join(["This change is destructive: it cannot be made in place.", *lines])
        yield _unapproved(verdict, remedy, path, message)


def removal_findings(verdict: Verdict) -> Iterator[Finding]:
    """For a cluster that has `approveRemove`, or whose entry has vanished."""
    decision, name = verdict.decision, verdict.approval.name
    path: Path = ("approveRemove",) if verdict.approval.tokens else ()
    yield from _obstacles(verdict, lambda target, inner: path)
    if not (verdict.losses or decision.reason):
        return
    if decision.outcome is Outcome.APPROVED:
        message = "\n".join([f"The removal of cluster {name} is approved.", *_losses(verdict)])
        yield Finding("replace-approved", WARNING, path, message, "The entry can go once this is deployed.")
        return
    vanished = f"{'may be' if decision.reason else 'is'} deployed, and is no longer declared"
    said = "has a token that does not approve its removal" if path else vanished
    message = "\n".join([f"Cluster {name} {said}.", *_losses(verdict)])
    if decision.reason:
        fix = f"{decision.reason}\n{how_to_remove(name, decision.token)}"
        yield Finding("replace-unknown", WARNING, path, message, fix)
    else:
        yield Finding("cluster-removed", ERROR, path, message, how_to_remove(name, decision.token))


def how_to_remove(name: str, token: str | None) -> str:
    key = name if re.fullmatch(r"[A-Za-z][\w-]*", name) else json.dumps(name)
    return (
        f"If that is a slip, put it back. If it has a new name, give that entry previousNames: [{key}].\n"
        "To remove it, put this under the clusters (in Python, declare it with approve_remove): "
        f"{key}: {{approveRemove: {token or 'THE TOKEN THAT `pulumi preview` PRINTS'}}}"
    )


def how_to_approve(token: str, where: str, others: Sequence[str] = ()) -> str:
    """`others` are tokens that are set and still needed."""
    keep = f"\nThe token that is set is needed too, so make it a list: [{', '.join([*others, token])}]"
    return f"Undo the change, or approve it by setting this {where}: approveReplace: {token}{keep if others else ''}"


def resource_findings(verdict: Verdict, remedy: Remedy) -> Iterator[Finding]:
    """One finding for each field, as each has its own line in the user's file."""
    yield from _undecided(verdict, lambda target, path: path)
    for ruling in verdict.losses:
        changes, caveat = destructive(ruling.comparison.changes), ruling.target.kind.caveat
        for change in changes:
            if verdict.decision.hopeless:
                message = f"{change} needs an empty pool, and this one may have nodes."
            else:
                message = f"{change} cannot be made in place. {_destroys(ruling)}{caveat(changes) if caveat else ''}"
            if verdict.decision.outcome is Outcome.APPROVED:
                yield Finding("replace-approved", WARNING, change.path, message, "It is approved.")
            else:
                yield _unapproved(verdict, remedy, change.path, message)


def _undecided(verdict: Verdict, origin: Origin) -> Iterator[Finding]:
    message = "This value is not known yet, and a change of it would destroy capacity."
    paths = dict.fromkeys(
        origin(ruling.target, change.path)
        for ruling in verdict.rulings
        for change in ruling.comparison.changes
        if change.undecided and change.destructive
    )
    return (Finding("replace-unknown", WARNING, path, message, "It is judged during `pulumi up`.") for path in paths)


def _obstacles(verdict: Verdict, origin: Origin) -> Iterator[Finding]:
    """What no token overcomes."""
    if protected := next((ruling for ruling in verdict.rulings if ruling.protected), None):
        fix = "Put it back, or first deploy `protect: false` in a change of its own."
        message = f"Cluster {verdict.approval.name} is protected, and this removes capacity from it."
        yield Finding("cluster-removed", ERROR, origin(protected.target, ()), message, fix)
    for ruling in verdict.rulings:
        if not ruling.busy:
            continue
        target, record, work = ruling.target, ruling.comparison.deployed, listed(ruling.comparison.work)
        if target.kind.loss:
            message = f"This would at once delete {target.kind.loss(record.current)}. Work is under way on it: {work}."
            upgrade = "" if record.can_drain else " It could drain after one `pulumi up` without this change."
            yield Finding("work-under-way", ERROR, origin(target, ()), message, LET_WORK_END + upgrade)
        else:
            message = f"This would cancel the run of workload {target.key}, which is under way: {work}."
            yield Finding("work-under-way", ERROR, origin(target, ()), message, LET_RUN_END)


def _some(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _LISTED else [*lines[:_LISTED], f"  and {len(lines) - _LISTED} more"]


def _losses(verdict: Verdict) -> list[str]:
    lines = _some([_destroys(ruling) for ruling in verdict.losses])
    cancels = any(ruling.target.kind in verdict.approval.cancels for ruling in verdict.losses)
    return [*lines, "Work under way is cancelled, as cancelJobsOnDelete allows." if cancels else _WORK_FIRST]


def _destroys(ruling: Ruling) -> str:
    drifted = " It was deployed empty, but Azure does not show it to be so now." if ruling.comparison.drifted else ""
    return f"It destroys {ruling.loss}.{drifted}{f' {_FIXED_NAME}' if ruling.comparison.keeps_its_name else ''}"


def _unapproved(verdict: Verdict, remedy: Remedy, path: Path, message: str) -> Finding:
    decision = verdict.decision
    if decision.reason:
        return Finding("replace-unknown", WARNING, path, message, decision.reason)
    if decision.hopeless:
        return Finding("batch-needs-empty", ERROR, path, message, _DRAIN)
    if decision.token is None:
        fix = f"Undo the change, or set the token that `pulumi preview` prints as approveReplace {remedy.where}."
    elif verdict.spent:
        fix = how_to_approve(decision.token, remedy.where, [verdict.spent])
    else:
        other = "The token that is set approves another change; a list holds both. " if verdict.approval.tokens else ""
        fix = other + how_to_approve(decision.token, remedy.where)
    return Finding(remedy.rule, ERROR, path, message, fix)
