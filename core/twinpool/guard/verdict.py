"""The one decision: whether what a deployment would destroy was asked for. Every front end only renders it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from enum import Enum
from typing import Any, NamedTuple

from twinpool.guard.comparison import Comparison, Target
from twinpool.guard.tokens import approval_token, needs_ids, removal_token, stated_tokens
from twinpool.model.changes import NEEDS_EMPTY, Change, destructive
from twinpool.model.kind import Cloud, Kind
from twinpool.model.values import UNKNOWN, has_unknown, leaves


class Outcome(Enum):
    """From the best to the worst."""

    SAFE = 0
    APPROVED = 1
    UNDETERMINED = 2
    REFUSED = 3


class Approval(NamedTuple):
    """What the user has allowed for one cluster or lone resource."""

    stack: str | None  # without it no token can be computed
    name: str
    tokens: Sequence[Any] = ()
    shared_tokens: Sequence[str] = ()  # from the pack's config, where they may be meant for any resource
    can_replace: bool = True  # false for a hand-written Batch pool that Pulumi would update in place
    removal: bool = False  # the whole cluster goes, which takes the other kind of token
    cancels: Collection[Kind] = ()  # the kinds whose work may be cancelled
    ignores_protection: bool = False


class Evidence(NamedTuple):
    """How far the comparisons can be trusted. In the engine they can; a file tells less."""

    from_file: bool = False
    doubt: str | None = None  # why the old side may never have been deployed
    assumed: Sequence[Any] = ()  # values that stand in for generated ones, on which no token can rest
    sealed: bool = False  # something that enters the token cannot be read
    unverifiable: str | None = None  # what to say of a token that is set where none can be computed
    moot: bool = False  # nothing is to be decided here: the input is faulty, or its Cluster has decided


class Decision(NamedTuple):
    """On the losses that one token approves."""

    outcome: Outcome = Outcome.SAFE
    token: str | None = None  # if there are losses and it can be computed
    given: bool = False  # that very token is set
    reason: str | None = None  # why the losses are undetermined
    hopeless: bool = False  # the cloud refuses the change, so no token helps


class Ruling(NamedTuple):
    comparison: Comparison
    outcome: Outcome
    loss: str | None = None  # what it destroys
    released: bool = False  # the user has asked for what is deployed to go
    busy: bool = False  # it would have to go at once, and work is under way on it
    protected: bool = False  # it is removed, which Pulumi would refuse

    @property
    def target(self) -> Target:
        return self.comparison.target


class Verdict(NamedTuple):
    approval: Approval
    rulings: Sequence[Ruling] = ()
    decision: Decision = Decision()
    spent: str | None = None  # a token that is set, and is needed beside the decision's

    @property
    def outcome(self) -> Outcome:
        return max((ruling.outcome for ruling in self.rulings), key=lambda each: each.value, default=Outcome.SAFE)

    @property
    def losses(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.loss]

    def token_for(self, target: Target) -> str | None:
        """What the target's own resource asks for, which knows only its part of the change."""
        own = [ruling.comparison for ruling in self.rulings if ruling.target == target]
        return _replacement_token(self.approval, [each for each in own if destructive(each.changes)])


def judge(comparisons: Sequence[Comparison], approval: Approval, evidence: Evidence) -> Verdict:
    if evidence.moot:
        return Verdict(approval, [_ruling(each, Decision(), approval) for each in comparisons])
    # What only the cloud shows has a token of its own, so that the one which files give is the same everywhere.
    if approval.removal:
        shown = drifted = _decide_removal(comparisons, approval, evidence)
    else:
        shown = _decide([each for each in comparisons if not each.drifted], approval, evidence)
        drifted = _decide([each for each in comparisons if each.drifted], approval, evidence)
    rulings = [_ruling(each, drifted if each.drifted else shown, approval) for each in comparisons]
    if drifted.outcome.value > shown.outcome.value:
        return Verdict(approval, rulings, drifted, shown.token)
    return Verdict(approval, rulings, shown)


def _ruling(comparison: Comparison, decision: Decision, approval: Approval) -> Ruling:
    kind, doomed = comparison.target.kind, bool(destructive(comparison.changes))
    outcome, loss = Outcome.SAFE, None
    if doomed and kind.loss and decision.outcome is not Outcome.SAFE:
        outcome, loss = decision.outcome, kind.loss(comparison.deployed.baseline)
    elif any(change.destructive and change.undecided for change in comparison.changes):
        outcome = Outcome.UNDETERMINED
    busy = bool(comparison.work) and _must_go_at_once(comparison, approval) and kind not in approval.cancels
    protected = comparison.wanted is None and comparison.deployed.protected and not approval.ignores_protection
    released = comparison.forced or (decision.given and (doomed or approval.removal))
    return Ruling(comparison, Outcome.REFUSED if busy or protected else outcome, loss, released, busy, protected)


def _must_go_at_once(comparison: Comparison, approval: Approval) -> bool:
    """Otherwise it drains: it stays beside its successor until its work has ended."""
    kind = comparison.target.kind
    if kind.cluster_at:
        return comparison.goes and not comparison.forced  # to force a run's replacement is to cancel it
    if comparison.wanted is None and (approval.removal or kind.cloud is Cloud.VERTEX):
        return True
    return comparison.goes and (comparison.keeps_its_name or not comparison.deployed.can_drain)


def _decide_removal(comparisons: Sequence[Comparison], approval: Approval, evidence: Evidence) -> Decision:
    token = None if approval.stack is None else removal_token(approval.stack, approval.name)
    given = token in stated_tokens(approval.tokens)
    if evidence.doubt and not given:  # even with no comparisons: a faulty old side hides what is deployed
        return Decision(Outcome.UNDETERMINED, token, reason=evidence.doubt)
    if not any(destructive(each.changes + each.remaining) for each in comparisons):
        return Decision(given=given)
    if given:
        return Decision(Outcome.APPROVED, token, True)
    return _unapproved(token, approval, evidence)


def _decide(comparisons: Sequence[Comparison], approval: Approval, evidence: Evidence) -> Decision:
    doomed = [each for each in comparisons if destructive(each.changes)]
    if not doomed:
        return Decision()  # also when going back to what was last deployed with success
    changes = [change for each in doomed for change in destructive(each.changes)]
    if not approval.can_replace and all(change.effect is NEEDS_EMPTY for change in changes):
        return _unapproved(None, approval, evidence)._replace(hopeless=True)
    token = _replacement_token(approval, doomed) if _is_determined(doomed, changes, evidence) else None
    stated = stated_tokens([*approval.tokens, *approval.shared_tokens])
    if not any(destructive(each.remaining) for each in comparisons):
        return Decision(given=token in stated)  # the successors exist already
    # While a value is unknown the final token is too, so any token passes here and `pulumi up` judges it.
    open_ended = any(_is_open(change) for each in comparisons for change in each.changes)
    shown = None if open_ended and evidence.from_file else token
    if token in stated or has_unknown(list(approval.tokens)) or (open_ended and stated):
        return Decision(Outcome.APPROVED, shown, token in stated)
    return _unapproved(shown, approval, evidence)


def _unapproved(token: str | None, approval: Approval, evidence: Evidence) -> Decision:
    if evidence.doubt:
        return Decision(Outcome.UNDETERMINED, reason=evidence.doubt)
    if evidence.unverifiable and approval.tokens and token is None:
        return Decision(Outcome.UNDETERMINED, reason=evidence.unverifiable)
    return Decision(Outcome.REFUSED, token)


def _is_open(change: Change) -> bool:
    return change.destructive and (change.undecided or UNKNOWN in leaves([change.old, change.new]))


def _is_determined(doomed: Sequence[Comparison], changes: Sequence[Change], evidence: Evidence) -> bool:
    """Whether the token that is computed here is the one that the engine will ask for."""
    if evidence.doubt or evidence.sealed:
        return False
    if any(leaf in evidence.assumed for change in changes for leaf in leaves([change.old, change.new])):
        return False
    return not needs_ids(changes) or any(each.deployed.held for each in doomed)


def _replacement_token(approval: Approval, doomed: Sequence[Comparison]) -> str | None:
    if approval.stack is None or not doomed:
        return None
    changes = {each.target.label: each.changes for each in doomed}
    ids = [each.deployed.ids[0] for each in doomed if each.deployed.held]
    return approval_token(approval.stack, approval.name, changes, ids)
