"""`twinpool:vertex:PersistentResource`: what the engine's calls mean, when any earlier run may have failed midway."""

from __future__ import annotations

from contextlib import suppress

from twinpool.kinds import table
from twinpool.kinds.persistent_resource import node_count, vertex_changes
from twinpool.model.changes import Change
from twinpool.model.deployed import Record
from twinpool.model.findings import Finding
from twinpool.model.marks import AFTER, OWNER
from twinpool.model.names import short_id
from twinpool.model.values import Body, dig, pick, present, reveal
from twinpool.schema.reading import normalize
from twinpool.schema.spec import PERSISTENT_RESOURCE_INPUTS
from twinpool.schema.vertex import PERSISTENT_RESOURCE
from twinpool.stack.state import inputs_of
from twinpool_clouds.errors import Failure, Interrupted, is_transient
from twinpool_clouds.vertex import clusters
from twinpool_clouds.vertex.clusters import Broken
from twinpool_clouds.vertex.errors import ServiceError
from twinpool_provider.call import UPDATE, Call, Diff, Stored
from twinpool_provider.errors import PartialFailure
from twinpool_provider.inventory import Inventory
from twinpool_provider.plugin import Plugin
from twinpool_provider.vertex_resource import (
    CLAIM,
    VertexResource,
    after,
    as_secret_as,
    diff_paths,
    dropped_fields,
    generated_id,
    has_labels,
)

ID = "persistentResourceId"
_CREATE_SECONDS, _DELETE_SECONDS = 60 * 60, 40 * 60
_KEPT = (CLAIM, "initialNodeCount", "incomplete")
_FIRST, _REPLACEMENT = "first", "replacement"  # the output `incomplete`: which kind of create did not finish
_LOCAL = [name for name in PERSISTENT_RESOURCE_INPUTS.fields if name not in PERSISTENT_RESOURCE.fields]


class PersistentResource(VertexResource):
    def __init__(self, plugin: Plugin) -> None:
        super().__init__(plugin, table.PERSISTENT_RESOURCE)
        self.checked: dict[str, Body] = {}  # by URN: the inputs that this run wants
        self._found = Inventory(plugin)
        self._reachable = True

    def _changes(self, call: Call, old: Body, new: Body, born_with: int | None = None) -> list[Change]:
        old, new = (normalize(self.shape, body) for body in (old, new))
        return vertex_changes(old, new, self.plugin.options(call.urn).settings.catalog, born_with=born_with)

    def check(self, call: Call, olds: Body, news: Body) -> tuple[Body, list[Finding]]:
        # Before a replacement the engine checks again, without the old inputs. The first check has judged it.
        if call.urn in self.checked and not olds:
            return self.review(call, news, None)[0], []
        deployment = self.plugin.deployment(call.urn)
        record, entries = deployment.record(call.urn), deployment.entries.get(call.urn, [])
        if olds and len(entries) == (1 if record else 0):
            # The engine's own view is the newer one after a rename, or after a refresh that a preview did not save.
            seen = pick(record.current if record else {}, [ID]) | normalize(self.shape, olds)
            record = (record or Record.of(seen))._replace(baseline=seen, current=seen)
        inputs, findings = self.review(call, news, record)
        self.checked[call.urn] = inputs
        return inputs, findings

    def diff(self, call: Call, old: Stored, news: Body) -> Diff:
        before = {ID: short_id(old.id)} | old.inputs
        changes = self._changes(call, before, news, reveal(old.outputs.get("initialNodeCount")))
        live: Body | None = old.outputs
        try:
            live = self._found.glance(call, old) if self._reachable else live
        except Failure as failure:  # a preview without credentials still shows what the program changes
            self._reachable = False
            call.warn(f"It could not be checked that the deployed clusters still exist. {failure}")
        incomplete = old.outputs.get("incomplete")
        moves = any(change.path[0] in ("project", "location", ID) for change in changes)
        # One that never worked is rebuilt by an update, which `protect` allows, as is one that is gone.
        paths = diff_paths(changes, lambda change: change.destructive and (moves or incomplete != _FIRST))
        if live is None:
            call.warn(f"Cluster {short_id(old.id)} no longer exists, so it is created again.")
        elif live.get("state") == clusters.ERROR and not incomplete:
            call.warn(f"Cluster {short_id(old.id)} is in state ERROR. Reboot it, or recreate it with --replace.")
        if live is None or incomplete:
            paths["state"] = (UPDATE, False)
        elif not paths and live is not old.outputs and self._strays(call, old):
            call.warn("A replacement that was cut short left a cluster behind. The update deletes it.")
            paths["state"] = (UPDATE, False)
        return Diff(paths, delete_first=ID in news and not moves)

    def _strays(self, call: Call, old: Stored) -> list[str]:
        """Clusters that were begun as this one's replacement."""
        owner = self.stamp(call, old.inputs, None)[OWNER] if "ownerId" in old.inputs else old.outputs.get("owner", "")
        found = self._found.stamped(call, old.id.rpartition("/")[0], {OWNER: owner, AFTER: after(old.id)})
        return [path for path in found if short_id(path) != short_id(old.id)]

    def create(self, call: Call, inputs: Body) -> Stored:
        call.default_timeout(_CREATE_SECONDS)
        api, collection, deployment = self.plugin.api, self.collection_of(inputs), self.plugin.deployment(call.urn)
        predecessor = deployment.live(call.urn)
        if survivor := self._survivor(call, inputs, predecessor):
            return survivor
        labels = self.stamp(call, inputs, dig(predecessor, "id"))
        path = self._left_behind(call, inputs, labels)
        started = path is not None
        if path is None:
            path = f"{collection}/{reveal(inputs.get(ID)) or generated_id(call.urn)}"
        replacing = predecessor is not None and not predecessor.get("pendingReplacement") and predecessor["id"] != path
        if (
            not started
            and predecessor
            and predecessor["id"] == path
            and self._found.fetch(call, _state_of(predecessor))
        ):
            # `--replace` on a fixed name: the engine has not deleted the old one, and both cannot exist.
            clusters.remove(api, call, path, cancel_jobs=bool(reveal(inputs.get("cancelJobsOnDelete"))))
        try:
            operation = None if started else self._start(call, path, inputs, labels)
            started = True
            return self._completed(call, path, inputs, operation)
        except Failure as failure:
            if started or is_transient(failure) or isinstance(failure, Interrupted):
                self._account_for(call, path, inputs, labels, failure, started, replacing)
            raise

    def _survivor(self, call: Call, inputs: Body, predecessor: Body | None) -> Stored | None:
        """Going back after an unfinished replacement: the old cluster is still there, so it is kept."""
        if predecessor and not (
            dig(predecessor, "outputs", "incomplete") or self._changes(call, inputs_of(predecessor), inputs)
        ):
            return None
        for entry in self.plugin.deployment(call.urn).entries.get(call.urn, ()):
            if (
                entry.get("delete")
                and not dig(entry, "outputs", "incomplete")
                and not self._changes(call, inputs_of(entry), inputs)
            ):
                live = self._found.fetch(call, _state_of(entry))
                if live and live.get("state") == clusters.RUNNING:
                    return self._made(live, entry["id"], inputs, pick(entry["outputs"], ["initialNodeCount"]))
        return None

    def _left_behind(self, call: Call, inputs: Body, labels: dict[str, str]) -> str | None:
        """The cluster that a killed attempt at this same create started, if it is still what is wanted."""
        collection, deployment = self.collection_of(inputs), self.plugin.deployment(call.urn)
        found = self._found.stamped(call, collection, labels)
        usable = [
            path
            for path in found
            if not deployment.holding(path)
            if (live := self.plugin.api.get(call, path))
            and live.get("state") not in (clusters.ERROR, clusters.STOPPING)
            if not self._changes(call, live, inputs)
        ]
        # Without a predecessor or a Cluster's ID, a running one may as well be one that was retained on purpose.
        spare_running = labels[AFTER] == after(None) and "ownerId" not in inputs
        self._found.sweep(call, [path for path in found if path not in usable[:1]], spare_running=spare_running)
        return next(iter(usable), None)

    def _start(self, call: Call, path: str, inputs: Body, labels: dict[str, str]) -> Body | None:
        collection, _, name = path.rpartition("/")
        try:
            return self.plugin.api.request(
                call, "POST", collection, self.request_body(inputs, labels), query={ID: name}
            )
        except ServiceError as error:
            if error.http != 409:
                raise
            live = self.plugin.api.get(call, path)
            if live and has_labels(live, labels):
                return None  # an attempt that got no answer made it
            raise Failure(
                f"A cluster named {name} exists that this resource did not create. It is left alone: "
                "choose another persistentResourceId, or import it."
            ) from None

    def _completed(self, call: Call, path: str, inputs: Body, operation: Body | None) -> Stored:
        live = clusters.wait_until_running(self.plugin.api, call, path, operation, f"creating {short_id(path)}")
        if dropped := dropped_fields(self._changes(call, live, inputs)):
            raise Broken(f"The service accepted {', '.join(dropped)} but dropped it, so the cluster is not as asked.")
        return self._made(live, path, inputs, {"initialNodeCount": node_count(inputs["resourcePools"])})

    def _made(self, live: Body, path: str, inputs: Body, kept: Body) -> Stored:
        return Stored(path, inputs, self._outputs(live, path, inputs, kept))

    def _account_for(
        self,
        call: Call,
        path: str,
        inputs: Body,
        labels: dict[str, str],
        failure: Failure,
        started: bool,
        replacing: bool,
    ) -> None:
        """Returns if the failed create left nothing. Otherwise the engine must record what it left."""
        live: Body | None = None
        with suppress(Failure):  # if even this gets no answer, the cluster may exist
            live = self.plugin.api.get(call, path, attempts=3)
            if not (live and has_labels(live, labels)) and (live or isinstance(failure, Broken) or not started):
                return
            if replacing and isinstance(failure, Broken):
                # Recording it would make the engine mark the old, working cluster for deletion.
                clusters.remove(self.plugin.api, call, path, cancel_jobs=False)
                call.warn("The failed replacement was removed. The old cluster stays as it was.")
                return
        outputs = self._made(
            live or {"labels": labels}, path, inputs, {"incomplete": _REPLACEMENT if replacing else _FIRST}
        ).outputs
        reason = f"{failure}\nCluster {short_id(path)} is recorded in the state; `pulumi up` carries on from here."
        raise PartialFailure(reason, path, outputs)

    def _outputs(self, live: Body, path: str, inputs: Body, kept: Body) -> Body:
        own = {
            ID: short_id(path),
            "owner": dig(live, "labels", OWNER),
            "accessUris": dig(live, "resourceRuntime", "accessUris"),
        }
        return self.outputs(live, path, inputs, present(**own) | kept)

    def read(self, call: Call, old: Stored) -> Stored | None:
        self.described({}, old.id)
        live = self._found.fetch(call, old)
        if live is None:
            return None
        now, inputs = self.described(live, old.id), old.inputs
        if not inputs:
            inputs = now | {ID: short_id(old.id)}
        elif not old.outputs.get("incomplete") and self._changes(call, _sized_freely(old.outputs), _sized_freely(now)):
            # Only what changed since the last read is drift. What the service filled in by itself never is.
            inputs = as_secret_as(inputs, now) | pick(inputs, [ID, "project", "location", *_LOCAL])
        kept = {"initialNodeCount": node_count(now.get("resourcePools", ()))} | pick(old.outputs, _KEPT)
        return Stored(old.id, inputs, self._outputs(live, old.id, inputs, kept))

    def update(self, call: Call, old: Stored, news: Body) -> Body:
        call.default_timeout(_CREATE_SECONDS)
        live = self._found.fetch(call, old)
        if live is None or old.outputs.get("incomplete"):
            return self._rebuild(call, old, news, live)
        kept = pick(old.outputs, _KEPT)
        self._found.sweep(call, self._strays(call, old))
        live = clusters.wait_until_running(self.plugin.api, call, old.id, None, f"waiting for {short_id(old.id)}")
        pools = [pool.get("id") for pool in live["resourcePools"]]
        counts = {
            pools.index(change.key[1]): reveal(change.new)
            for change in self._changes(call, live, news, reveal(kept.get("initialNodeCount")))
            if not change.destructive and change.key[1] in pools
        }
        if counts:
            live = clusters.resize(self.plugin.api, call, old.id, counts, live)
        return self._outputs(live, old.id, news, kept)

    def _rebuild(self, call: Call, old: Stored, news: Body, live: Body | None) -> Body:
        """Takes up a create that was cut short, or starts it again under the same name if it can come to nothing."""
        labels = {OWNER: old.outputs.get("owner") or self.stamp(call, news, None)[OWNER], AFTER: after(None)}
        hopeless = live and (
            live.get("state") in (clusters.ERROR, clusters.STOPPING)
            or self._changes(call, old.inputs, news)
            or dropped_fields(self._changes(call, live, news))
        )
        if hopeless:
            clusters.remove(self.plugin.api, call, old.id, cancel_jobs=bool(reveal(news.get("cancelJobsOnDelete"))))
        try:
            operation = self._start(call, old.id, news, labels) if hopeless or not live else None
            return self._completed(call, old.id, news, operation).outputs | pick(old.outputs, [CLAIM])
        except Failure as failure:
            kept = {"incomplete": _FIRST} | pick(old.outputs, [CLAIM, "incomplete"])
            raise PartialFailure(failure, old.id, self._outputs({"labels": labels}, old.id, news, kept)) from None

    def delete(self, call: Call, old: Stored) -> None:
        call.default_timeout(_DELETE_SECONDS)
        deployment, claim = self.plugin.deployment_now(call.urn), old.outputs.get(CLAIM)
        holders = [dig(each, "outputs", CLAIM) for each in deployment.holding(old.id) if not each.get("delete")]
        if holders and claim not in holders:
            return  # this entry is an old record of a cluster that a newer entry holds
        successor = deployment.live(call.urn)
        replaced = successor is not None and dig(successor, "outputs", CLAIM) != claim
        if replaced and dig(successor, "outputs", "incomplete") and not old.outputs.get("incomplete"):
            # `--continue-on-error` goes on to the deletes. If the program has dropped the resource, both may go.
            providers = {entry.get("provider") for entry in deployment.entries[call.urn]}
            if not self.plugin.destroying and (call.urn in self.checked or len(providers) > 1):
                raise Failure(f"Cluster {short_id(old.id)} stays, because its replacement is not running.")
        if self._found.fetch(call, old):
            # A cluster that awaits deletion cannot be updated, so its successor's setting counts for it too.
            opted_in = (old.inputs, self.checked.get(call.urn, {}))
            cancel = any(reveal(inputs.get("cancelJobsOnDelete")) is True for inputs in opted_in)
            clusters.remove(self.plugin.api, call, old.id, cancel_jobs=cancel)
        if not replaced:
            self._found.sweep(call, [path for path in self._strays(call, old) if not deployment.holding(path)])


def _state_of(entry: Body) -> Stored:
    return Stored(entry["id"], {}, entry["outputs"])


def _sized_freely(body: Body) -> Body:
    """The count of an autoscaled pool may follow the autoscaler, which is no drift."""
    pools = reveal(body.get("resourcePools", []))
    free = [{k: v for k, v in pool.items() if k != "replicaCount" or "autoscalingSpec" not in pool} for pool in pools]
    return body | {"resourcePools": free}
