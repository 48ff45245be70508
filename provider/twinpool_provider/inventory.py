"""Which of the service's clusters are this stack's, and clearing away those that no state holds."""

from __future__ import annotations

from twinpool.model.marks import OWNER
from twinpool.model.names import short_id
from twinpool.model.values import Body, dig
from twinpool.schema.vertex import RAY
from twinpool_clouds.vertex import clusters
from twinpool_provider.call import Call, Stored
from twinpool_provider.plugin import Plugin
from twinpool_provider.vertex_resource import has_labels


def _is_same_cluster(live: Body, old: Stored) -> bool:
    """Names can be reused. An imported cluster has no owner label, so it is known by when it was created."""
    if "owner" in old.outputs:
        return bool(dig(live, "labels", OWNER) == old.outputs["owner"])
    return old.outputs.get("createTime") in (None, live.get("createTime"))


class Inventory:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin

    def _listing(self, call: Call, collection: str) -> dict[str, Body]:
        """One list for each location and run, since the engine asks for diffs one after another."""

        def fetch() -> dict[str, Body]:
            return {short_id(each["name"]): each for each in self._plugin.api.list(call, collection, {})}

        return self._plugin.once(collection, fetch)

    def fetch(self, call: Call, old: Stored) -> Body | None:
        """None also if the name now belongs to someone else's cluster."""
        live = self._plugin.api.get(call, old.id)
        return live if live and _is_same_cluster(live, old) else None

    def glance(self, call: Call, old: Stored) -> Body | None:
        """Like `fetch`, but as of the start of the run if it was there then."""
        listed = self._listing(call, old.id.rpartition("/")[0]).get(short_id(old.id))
        return listed if listed and _is_same_cluster(listed, old) else self.fetch(call, old)

    def stamped(self, call: Call, collection: str, labels: dict[str, str]) -> list[str]:
        def index() -> dict[str, list[Body]]:
            by_owner: dict[str, list[Body]] = {}
            for each in self._listing(call, collection).values():
                by_owner.setdefault(dig(each, "labels", OWNER), []).append(each)
            return by_owner

        owned = self._plugin.once((collection, OWNER), index).get(labels[OWNER], ())
        return [f"{collection}/{short_id(each['name'])}" for each in owned if has_labels(each, labels)]

    def sweep(self, call: Call, paths: list[str], *, spare_running: bool = False) -> None:
        """Deletes what a killed run left behind, unless the state holds it or someone has begun to use it."""
        api = self._plugin.api
        for path in paths:
            if not self._plugin.deployment(call.urn).holding(path) and (live := api.get(call, path)):
                if live.get("state") == clusters.RUNNING and (
                    spare_running or dig(live, *RAY) is not None or clusters.jobs_on(api, call, path, ever=True)
                ):
                    call.warn(f"{path} was made for this resource, but no state holds it. Import or delete it.")
                else:
                    clusters.remove(api, call, path, cancel_jobs=False)
