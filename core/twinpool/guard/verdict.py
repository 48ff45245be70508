"""The one decision: whether what a deployment would destroy was asked for. Every front end only renders it."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from twinpool.guard.comparison import Comparison, Target
from twinpool.guard.tokens import approval_token, needs_ids
from twinpool.model.changes import NEEDS_EMPTY, Change, destructive
from twinpool.model.values import UNKNOWN, leaves, reveal


class Outcome(Enum):
    SAFE = "safe"
    APPROVED = "approved"
    REFUSED = "refused"
    UNDETERMINED = "undetermined"


class Approval(NamedTuple):
    """What the user has allowed for one cluster or lone resource."""

    stack: str | None  # without it no token can be computed
    name: str
    tokens: Sequence[Any] = ()
    can_replace: bool = True  # false for a hand-written Batch pool that Pulumi would update in place


class Evidence(NamedTuple):
    """How far the comparisons can be trusted. In the engine they can; a file tells less."""

    from_file: bool = False
    doubt: str | None = None  # why the old side may never have been deployed
    assumed: Sequence[Any] = ()  # values that stand in for generated ones, on which no token can rest
    sealed: bool = False  # something that enters the token cannot be read
    unverifiable: str | None = None  # what to say of a token that is set where none can be computed
    moot: bool = False  # nothing is to be decided here: the input is faulty, or its Cluster has decided


class Ruling(NamedTuple):
    comparison: Comparison
    outcome: Outcome
    loss: str | None  # what it destroys

    @property
    def target(self) -> Target:
        return self.comparison.target


class Verdict(NamedTuple):
    approval: Approval
    rulings: Sequence[Ruling] = ()
    outcome: Outcome = Outcome.SAFE
    token: str | None = None  # approves all the losses, if there are any and it can be computed
    reason: str | None = None  # why the losses are undetermined
    hopeless: bool = False  # the cloud refuses the change, so no token helps

    @property
    def losses(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.loss]

    def token_for(self, target: Target) -> str | None:
        """What the target's own resource asks for, which knows only its part of the change."""
        own = [ruling.comparison for ruling in self.rulings if ruling.target == target]
        return _token(self.approval, [each for each in own if destructive(each.changes)])


def judge(comparisons: Sequence[Comparison], approval: Approval, evidence: Evidence) -> Verdict:
    doomed = [each for each in comparisons if destructive(each.changes)]
    # Going back to what was last deployed with success loses nothing, and nor does finishing a replacement.
    if doomed and any(destructive(each.remaining) for each in comparisons) and not evidence.moot:
        verdict = _decide(comparisons, doomed, approval, evidence)
        return verdict._replace(rulings=[_ruling(each, verdict.outcome) for each in comparisons])
    rulings = [_ruling(each, None) for each in comparisons]
    undetermined = any(ruling.outcome is Outcome.UNDETERMINED for ruling in rulings)
    return Verdict(approval, rulings, Outcome.UNDETERMINED if undetermined else Outcome.SAFE)


def _ruling(comparison: Comparison, decided: Outcome | None) -> Ruling:
    loss = comparison.target.kind.loss
    if decided and loss and destructive(comparison.changes):
        return Ruling(comparison, decided, loss(comparison.deployed.baseline))
    undecided = any(change.destructive and change.undecided for change in comparison.changes)
    return Ruling(comparison, Outcome.UNDETERMINED if undecided else Outcome.SAFE, None)


def _decide(
    comparisons: Sequence[Comparison], doomed: Sequence[Comparison], approval: Approval, evidence: Evidence
) -> Verdict:
    changes = [change for each in doomed for change in destructive(each.changes)]
    hopeless = not approval.can_replace and all(change.effect is NEEDS_EMPTY for change in changes)
    open_ended = any(_is_open(change) for each in comparisons for change in each.changes)
    token = None if hopeless or not _is_determined(doomed, changes, evidence) else _token(approval, doomed)
    given = [each for each in reveal(list(approval.tokens)) if each is not None]
    stated = {each.strip().lower() for each in given if isinstance(each, str)}
    # While a value is unknown the final token is too, so any token passes here and `pulumi up` judges it.
    approved = not hopeless and (token in stated or UNKNOWN in given or (open_ended and bool(stated)))
    token = None if open_ended and evidence.from_file else token
    if approved:
        return Verdict(approval, (), Outcome.APPROVED, token)
    if reason := evidence.doubt or (evidence.unverifiable if given and token is None else None):
        return Verdict(approval, (), Outcome.UNDETERMINED, None, reason, hopeless)
    return Verdict(approval, (), Outcome.REFUSED, token, None, hopeless)


def _is_open(change: Change) -> bool:
    return change.destructive and (change.undecided or UNKNOWN in leaves([change.old, change.new]))


def _is_determined(doomed: Sequence[Comparison], changes: Sequence[Change], evidence: Evidence) -> bool:
    """Whether the token that is computed here is the one that the engine will ask for."""
    if evidence.doubt or evidence.sealed:
        return False
    if any(leaf in evidence.assumed for change in changes for leaf in leaves([change.old, change.new])):
        return False
    return not needs_ids(changes) or any(each.deployed.ids for each in doomed)


def _token(approval: Approval, doomed: Sequence[Comparison]) -> str | None:
    if approval.stack is None or not doomed:
        return None
    changes = {each.target.label: each.changes for each in doomed}
    ids = [each.deployed.ids[0] for each in doomed if each.deployed.ids]
    return approval_token(approval.stack, approval.name, changes, ids)
