"""Gives an approved Cluster's children their inputs, in the order that keeps going back free."""

from __future__ import annotations

from typing import Any

import pulumi

from pulumi_twinpool.admission import Approved
from pulumi_twinpool.bridge import resolve
from pulumi_twinpool.children import Children, has_fixed_name
from pulumi_twinpool.cluster_outputs import on_cluster, vertex_output
from pulumi_twinpool.snapshot import observe
from twinpool.guard.rollout import VERTEX, run_inputs, twin
from twinpool.guard.tokens import as_tokens
from twinpool.kinds import table
from twinpool.kinds.batch_pool import metadata_value
from twinpool.model import pulumi_types
from twinpool.model.errors import InputError
from twinpool.model.marks import AFTER, OWNER, pool_mark, predecessor_mark
from twinpool.model.names import subscription_of
from twinpool.model.values import UNKNOWN, Body, pick, present, reveal
from twinpool.schema.batch import BATCH_NEEDS_EMPTY, BATCH_POOL
from twinpool.stack.urns import child_urn


class Dispatch:
    def __init__(self, approved: Approved, children: Children, *, protected: bool) -> None:
        self._approved, self._children, self._protected = approved, children, protected
        self._rollout, self._command_line = approved.rollout, approved.taken.command_line
        self._acts = self._command_line.deploys and not pulumi.runtime.is_dry_run()
        self._cancels = approved.verdict.approval.cancels
        self._released = {ruling.target: ruling.comparison for ruling in approved.verdict.rulings if ruling.released}
        self._tokens = as_tokens(approved.spec.get("approveReplace"))

    async def run(self) -> None:
        approved, rollout = self._approved, self._rollout
        cleared = [pool for pool in rollout.pools if self._needs_its_name(pool)]
        self._refuse_what_cannot_be_cleared(cleared)
        if self._children.vertex:
            self._fill(pulumi_types.PERSISTENT_RESOURCE, "", self._vertex_inputs())
        if not cleared:
            self._clear([])
        # Vertex AI is the likelier to have no machines. Until it has them, no twin is replaced or added.
        vertex = rollout.comparisons.get(VERTEX)
        waiting = [
            pool
            for pool in rollout.pools
            if rollout.is_new(pool) and (twin(pool) in rollout.comparisons or (vertex and vertex.goes))
        ]
        await self._await_steady_pools()
        for pool in rollout.pools.keys() - waiting:
            self._release_pool(pool, cleared=False)
        cluster_id = await vertex_output(self._children, "persistentResourceId")
        if waiting and cluster_id is UNKNOWN and self._acts and not self._command_line.is_partial:
            raise InputError(
                f"The Batch pools of cluster {approved.name} stay as they are, as its Vertex AI side failed."
            )
        if cleared:
            self._clear(cleared)
        for pool in waiting:
            self._release_pool(pool, cleared=pool in cleared)
        for workload in self._children.jobs:
            job = on_cluster(run_inputs(approved.spec, approved.plan, workload), cluster_id)
            job |= pick(approved.spec["workloads"][workload], ["waitForCompletion"])
            self._fill(
                pulumi_types.CUSTOM_JOB, workload, job | {"cancelJobsOnDelete": self._may_cancel(table.WORKLOAD)}
            )
        self._fill(pulumi_types.KEEPER, "", await self._keeper_inputs())

    def _urn(self, type_: str, key: str) -> str:
        name = self._approved.name
        return child_urn(self._approved.urn, type_, f"{name}-{key}" if key else name)

    def _fill(self, type_: str, key: str, body: Body) -> None:
        deployed_urn = self._approved.deployed.urns.get((type_, key))
        self._children.inputs[type_, key].fill(body, None if deployed_urn == self._urn(type_, key) else deployed_urn)

    def _may_cancel(self, kind: Any) -> bool | None:
        return kind in self._cancels or None

    def _vertex_inputs(self) -> Body:
        approved = self._approved
        # The child checks a token for its own part, which this approval includes.
        own = approved.verdict.token_for(VERTEX)
        local = present(
            approveReplace=[*as_tokens(own), *self._tokens] or None,
            ownerId=approved.owner_id,
            cancelJobsOnDelete=self._may_cancel(table.PERSISTENT_RESOURCE),
        )
        return approved.plan.vertex | pick(approved.spec, ["generation"]) | local

    def _needs_its_name(self, pool: str) -> bool:
        """Whether the twin's successor has the ID of the deployed one, which must then go first."""
        found = self._rollout.comparisons.get(twin(pool))
        if not (found and has_fixed_name(self._approved.spec, pool) and self._rollout.is_new(pool)):
            return False
        body, old = reveal(self._rollout.pools[pool]), found.deployed.ids[-1]
        parts = [self._approved.subscription, body.get("resourceGroupName"), body.get("accountName"), body["poolName"]]
        deployed = [subscription_of(old), *old.split("/")[4::4], old.rpartition("/")[2]]
        same = all(
            isinstance(part, str) and part.lower() == was.lower() for part, was in zip(parts, deployed, strict=True)
        )
        return same and pool not in self._rollout.adopted and self._command_line.deploys

    def _refuse_what_cannot_be_cleared(self, pools: list[str]) -> None:
        """The pool would be deleted, and then Pulumi would not replace it."""
        clearance, reaches = self._urn(pulumi_types.CLEARANCE, ""), self._command_line.surely_reaches
        for pool in pools:
            said = f"The Batch pool {reveal(self._rollout.pools[pool]['poolName'])} of cluster {self._approved.name}"
            stays_protected = self._protected and self._rollout.comparisons[twin(pool)].deployed.protected
            if self._children.retains(pool):
                raise InputError(f"{said} is to be retained, so its successor needs another poolName.")
            if stays_protected and not self._command_line.is_set("ignore-protect"):
                raise InputError(f"{said} is protected. To replace it, set `protect: false`.")
            if reaches(clearance) != reaches(self._urn(pulumi_types.BATCH_POOL, pool)):
                raise InputError(
                    f"{said} must go before it is replaced, so target both it and {clearance}, or neither."
                )

    def _clear(self, pools: list[str]) -> None:
        if (pulumi_types.CLEARANCE, "") in self._children.inputs:
            names = [self._rollout.comparisons[twin(pool)].deployed.ids[-1] for pool in pools]
            self._fill(pulumi_types.CLEARANCE, "", {"names": names} | self._shared_inputs())

    async def _await_steady_pools(self) -> None:
        """Azure refuses a new size or formula while a pool is still resizing."""
        rescaled = [
            found.deployed.ids[-1]
            for pool in self._rollout.pools
            if not self._rollout.is_new(pool)
            if (found := self._rollout.comparisons[twin(pool)])
            if any(change.path[:1] == ("scaleSettings",) for change in found.remaining)
        ]
        if rescaled and self._acts:
            await observe(self._approved.taken, self._approved.azure, steady=rescaled)

    def _release_pool(self, pool: str, *, cleared: bool) -> None:
        late, found = (
            self._children.inputs[pulumi_types.BATCH_POOL, pool].options.late,
            self._rollout.comparisons.get(twin(pool)),
        )
        if cleared:
            gone = self._approved.taken.deployment.awaits_replacement(self._urn(pulumi_types.BATCH_POOL, pool))
            late.update(delete_before_replace=not gone, replace_on_changes=list(BATCH_NEEDS_EMPTY))
        adopted = self._rollout.adopted.get(pool)
        # An older engine would import it even if --target leaves it out, and then panic.
        if adopted and self._command_line.surely_reaches(self._urn(pulumi_types.BATCH_POOL, pool)):
            # An older engine imports only what matches its inputs to the letter, which no pool that Azure returns does.
            late.update(import_=adopted, ignore_changes=[*BATCH_POOL.inputs(), "azureApiVersion"])
        if found and not found.deployed.can_drain and not self._command_line.deploys:
            late.update(
                retain_on_delete=self._children.retains(pool)
            )  # `destroy --run-program` of a stack that has no Keeper yet
        if (
            found
            and found.goes
            and self._acts
            and not self._command_line.surely_reaches(self._urn(pulumi_types.KEEPER, ""))
        ):
            pulumi.log.warn(
                f"If pool {pool} is replaced, the old one is billed until an `up` without --target.",
                self._children.guard,
            )
        self._fill(pulumi_types.BATCH_POOL, pool, self._marked(pool))

    def _marked(self, pool: str) -> Body:
        """A pool without marks stays so until it is replaced: an update would also undo a resize made by hand."""
        body, found, owner_id = (
            self._rollout.pools[pool],
            self._rollout.comparisons.get(twin(pool)),
            self._approved.owner_id,
        )
        marks = {OWNER: UNKNOWN if owner_id is UNKNOWN else pool_mark(owner_id, pool), AFTER: None}
        if found and not self._rollout.is_new(pool):
            if metadata_value(found.deployed.current, OWNER) is None:
                return body
            marks[AFTER] = metadata_value(found.deployed.current, AFTER)
        elif found and twin(pool) in self._released:  # so that the approval outlasts a run that stops midway
            marks[AFTER] = " ".join(map(predecessor_mark, found.deployed.held))
        given = body.get("metadata", [])
        if not isinstance(given, list):
            return body
        kept = [each for each in given if each is UNKNOWN or reveal(each.get("name")) not in (OWNER, AFTER)]
        return body | {
            "metadata": [*kept, *({"name": name, "value": value} for name, value in present(**marks).items())]
        }

    def _shared_inputs(self) -> Body:
        """Of the Clearance and the Keeper."""
        gone = {target: found for target, found in self._rollout.comparisons.items() if found.wanted is None}
        runs = {target: found for target, found in gone.items() if target.kind is table.WORKLOAD}
        releases = [
            present(
                **held._asdict(),
                type=target.kind.type,
                key=target.key,
                unretained=not found.deployed.can_drain or None,
                retain=self._children.retains(target.key) or None,
            )
            for target, found in (self._released | runs).items()
            for held in found.deployed.held
            if target != VERTEX
        ]
        return present(
            releases=releases or None,
            tokens=self._tokens or None,
            cancel=self._may_cancel(table.BATCH_POOL),
            azure=self._approved.azure or None,
        )

    async def _keeper_inputs(self) -> Body:
        children, verdict = self._children, self._approved.verdict
        holds: list[Body] = []
        if children.vertex:
            created = vars(children.vertex)["createTime"]
            holds.append({"id": children.vertex.id, "created": created, "type": pulumi_types.PERSISTENT_RESOURCE})
        for pool, child in children.pools.items():
            holds.append(
                {"id": child.id, "created": child.creation_time, "key": pool, "urn": child.urn}
                | present(retain=children.retains(pool) or None)
            )
        holds += [{"id": job.id, "type": pulumi_types.CUSTOM_JOB, "key": name} for name, job in children.jobs.items()]
        return self._shared_inputs() | present(
            ownerId=self._approved.owner_id,
            holds=[present(**each) for each in reveal(await resolve(holds, set()))],
            releasesVertex=(VERTEX in self._released and not children.vertex) or None,
            removed=(verdict.approval.removal and verdict.decision.given) or None,
            cancelOnVertex=self._may_cancel(table.PERSISTENT_RESOURCE),
            cancelRuns=self._may_cancel(table.WORKLOAD),
        )
