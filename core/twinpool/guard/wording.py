"""A verdict as findings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from twinpool.guard.comparison import Target
from twinpool.guard.verdict import Outcome, Ruling, Verdict
from twinpool.model.changes import destructive
from twinpool.model.findings import ERROR, WARNING, Finding
from twinpool.model.values import Body, Path, dig

_LISTED_CHANGES = 12
_FIXED_NAME = "Its name is fixed, so it is deleted first: if the new one cannot be created, there is none."
_PROTECTED = "It is protected, and Pulumi replaces nothing that is: deploy `protect: false` first."
_DRAIN = (
    "Give the pool another poolName, so that a new one replaces it, or first deploy a fixed size of 0 and wait for "
    "its nodes to go. No token helps: Azure refuses the update."
)


class Remedy(NamedTuple):
    """Under which rule a change is refused, and where its token goes."""

    rule: str
    where: str
    note: str = ""


ON_CLUSTER = Remedy("replace-approval", "on the cluster")
ON_RESOURCE = Remedy("replace-approval", "on the resource")
ON_CHILD = ON_RESOURCE._replace(note="\nIf the Cluster asks for another token, run `pulumi refresh` first.")
IN_SETTINGS = Remedy("immutable-field", "in the list under `settings` in the pack's config")


def cluster_findings(verdict: Verdict, spec: Body, origin: Callable[[Target, Path], Path]) -> Iterator[Finding]:
    """One finding for all that the cluster loses, since one token approves it."""
    yield from _undecided(verdict, origin)
    doomed = [(each.target, change) for each in verdict.losses for change in destructive(each.comparison.changes)]
    if not doomed:
        return
    lines = [f"  {target.label}: {change}" for target, change in doomed[:_LISTED_CHANGES]]
    if len(doomed) > _LISTED_CHANGES:
        lines.append(f"  and {len(doomed) - _LISTED_CHANGES} more")
    lines += map(_destroys, verdict.losses)
    if any(each.comparison.deployed.protected for each in verdict.losses) and spec.get("protect") is not False:
        lines.append(_PROTECTED)
    paths = [origin(target, change.path) for target, change in doomed]
    path = next((path for path in paths if dig(spec, *path) is not None), paths[0])
    if verdict.outcome is Outcome.APPROVED:
        message = "\n".join(["This destructive change is approved:", *lines])
        yield Finding("replace-approved", WARNING, path, message, "The token can be removed once it is deployed.")
    else:
        message = "\n".join(["This change is destructive: it cannot be made in place.", *lines])
        yield _unapproved(verdict, ON_CLUSTER, path, message)


def resource_findings(verdict: Verdict, remedy: Remedy) -> Iterator[Finding]:
    """One finding for each field, as each has its own line in the user's file."""
    yield from _undecided(verdict, lambda target, path: path)
    for ruling in verdict.losses:
        changes, caveat = destructive(ruling.comparison.changes), ruling.target.kind.caveat
        for change in changes:
            if verdict.hopeless:
                message = f"{change} needs an empty pool, and this one may have nodes."
            else:
                message = f"{change} cannot be made in place. {_destroys(ruling)}{caveat(changes) if caveat else ''}"
            if verdict.outcome is Outcome.APPROVED:
                yield Finding("replace-approved", WARNING, change.path, message, "It is approved.")
            else:
                yield _unapproved(verdict, remedy, change.path, message)


def _undecided(verdict: Verdict, origin: Callable[[Target, Path], Path]) -> Iterator[Finding]:
    message = "This value is not known yet, and a change of it would destroy capacity."
    paths = dict.fromkeys(
        origin(ruling.target, change.path)
        for ruling in verdict.rulings
        for change in ruling.comparison.changes
        if change.undecided and change.destructive
    )
    return (Finding("replace-unknown", WARNING, path, message, "It is judged during `pulumi up`.") for path in paths)


def _destroys(ruling: Ruling) -> str:
    return f"It destroys {ruling.loss}.{f' {_FIXED_NAME}' if ruling.comparison.keeps_its_name else ''}"


def _unapproved(verdict: Verdict, remedy: Remedy, path: Path, message: str) -> Finding:
    if verdict.reason:
        return Finding("replace-unknown", WARNING, path, message, verdict.reason)
    if verdict.hopeless:
        return Finding("batch-needs-empty", ERROR, path, message, _DRAIN)
    if verdict.token is None:
        fix = f"Undo the change, or set the token that `pulumi preview` prints as approveReplace {remedy.where}."
    else:
        fix = f"Undo the change, or approve it by setting this {remedy.where}: approveReplace: {verdict.token}"
        if verdict.approval.tokens and verdict.approval.tokens[0] is not None:  # the rest are for any resource
            fix = f"The token that is set approves another change. {fix}"
    return Finding(remedy.rule, ERROR, path, message, fix + remedy.note)
