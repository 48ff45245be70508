"""The URLs of the Vertex API, in both of its versions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..errors import Json, failed_precondition
from ..exchange import Request, Route
from ..faults import Faults
from ..ledger import Ledger
from ..paging import Source, page
from ..store import Store
from . import losses
from .clusters import KIND as CLUSTERS
from .clusters import Clusters
from .filters import parse_filter
from .job_rules import PIPELINE
from .jobs import MESSAGE_OF, Jobs, state_of
from .names import parent_name
from .operations import KIND as OPERATIONS
from .operations import Operations
from .ray import RayJobs
from .wire import parse, render, snake_case

# Google's Python client polls operations under /ui.
_PARENT = "/<any(v1,v1beta1,ui):version>/projects/<project>/locations/<location>"
_JOBS = f"/<any({','.join(MESSAGE_OF)}):kind>"


class VertexApi:
    """Each handler takes the request, the API version and the full name that the URL stands for."""

    def __init__(self, store: Store, faults: Faults, ledger: Ledger) -> None:
        self._store, self._faults, self._ledger = store, faults, ledger
        self._operations = Operations(store)
        self.clusters = Clusters(store, faults, self._operations)
        self.jobs = Jobs(store, self.clusters)
        self.ray = RayJobs(store, self.clusters)

    def routes(self) -> list[Route]:
        handlers: list[tuple[str, str, Callable[[Request, str, str], Json]]] = [
            ("POST", "/persistentResources", self._create_cluster),
            ("GET", "/persistentResources", self._list_clusters),
            ("GET", "/persistentResources/<id>", self._get_cluster),
            ("PATCH", "/persistentResources/<id>", self._resize_cluster),
            ("POST", "/persistentResources/<id>:reboot", self._reboot_cluster),
            ("DELETE", "/persistentResources/<id>", self._delete_cluster),
            ("POST", _JOBS, self._create_job),
            ("GET", _JOBS, self._list_jobs),
            ("GET", f"{_JOBS}/<id>", self._get_job),
            ("POST", f"{_JOBS}/<id>:cancel", self._cancel_job),
            ("DELETE", f"{_JOBS}/<id>", self._delete_job),
        ]
        for operations in ("/operations", "/<kind>/<owner>/operations"):
            handlers += [
                ("GET", operations, self._list_operations),
                ("GET", f"{operations}/<id>", self._get_operation),
                ("POST", f"{operations}/<id>:wait", partial(self._get_operation, wait=True)),
                ("POST", f"{operations}/<id>:cancel", self._cancel_operation),
                ("DELETE", f"{operations}/<id>", self._delete_operation),
            ]
        named = [(method, _PARENT + path, partial(_call_with_name, handler)) for method, path, handler in handlers]
        return [*named, *self.ray.routes()]

    def _create_cluster(self, request: Request, version: str, collection: str) -> Json:
        body = parse("PersistentResource", request.json(), version)
        parent = collection.rpartition("/")[0]
        return self.clusters.create(request, parent, _parameter(request, "persistentResourceId"), body, version)

    def _list_clusters(self, request: Request, version: str, collection: str) -> Json:
        self.clusters.poll_all(f"{collection}/")
        source = partial(self._store.scan, CLUSTERS, f"{collection}/")
        return self._list(request, CLUSTERS, source, lambda body: render("PersistentResource", body, version))

    def _get_cluster(self, request: Request, version: str, name: str) -> Json:
        self.clusters.poll(name)
        self._store.keep_changes()  # the poll may have ended a teardown, which the 404 must not undo
        return render("PersistentResource", self.clusters.find(name)["body"], version)

    def _resize_cluster(self, request: Request, version: str, name: str) -> Json:
        wanted = parse("PersistentResource", request.json(), version)
        operation = self.clusters.resize(name, wanted, _parameter(request, "updateMask"), version)
        losses.report_shrink(self._ledger, self.clusters.find(name)["body"], wanted)
        return operation

    def _reboot_cluster(self, request: Request, version: str, name: str) -> Json:
        return self.clusters.reboot(name, version)

    def _delete_cluster(self, request: Request, version: str, name: str) -> Json:
        # A refusal undoes the entries, with the rest of the transaction.
        losses.report_cluster(self._ledger, self.clusters.find(name), self.jobs.under_way_on(name))
        operation = self.clusters.delete(request, name, version)
        self.jobs.cancel_all_on(name)
        return operation

    def _create_job(self, request: Request, version: str, collection: str) -> Json:
        parent, _, kind = collection.rpartition("/")
        job_id = _parameter(request, "pipelineJobId") if kind == PIPELINE else ""
        return self.jobs.create(parent, kind, parse(MESSAGE_OF[kind], request.json(), version), job_id)

    def _list_jobs(self, request: Request, version: str, collection: str) -> Json:
        kind = collection.rpartition("/")[2]
        source = partial(self.jobs.matching, kind, f"{collection}/", parse_filter(_parameter(request, "filter")))
        self.jobs.poll_all(kind, f"{collection}/")

        def summary(job: Json) -> Json:
            job.pop("jobDetail", None)
            return render(MESSAGE_OF[kind], job, version)

        return self._list(request, kind, source, summary)

    def _get_job(self, request: Request, version: str, name: str) -> Json:
        return render(MESSAGE_OF[name.split("/")[4]], self.jobs.fetch(name), version)

    def _cancel_job(self, request: Request, version: str, name: str) -> Json:
        job = self.jobs.find(name)["body"]
        self.jobs.cancel(name)
        if state_of(job) != "CANCELLING":
            losses.report_run(self._ledger, job)
        return {}

    def _delete_job(self, request: Request, version: str, name: str) -> Json:
        self.jobs.delete(name)
        return self._operations.deleted(name.rsplit("/", 2)[0], version)

    def _list_operations(self, request: Request, version: str, collection: str) -> Json:
        self.clusters.poll(collection.rpartition("/")[0])
        return self._list(request, OPERATIONS, partial(self._store.scan, OPERATIONS, f"{collection}/"), dict)

    def _get_operation(self, request: Request, version: str, name: str, wait: bool = False) -> Json:
        if not self._operations.get(name).get("done"):
            self.clusters.poll(name.rsplit("/", 2)[0], finish=wait)
        return self._operations.get(name)

    def _cancel_operation(self, request: Request, version: str, name: str) -> Json:
        self._operations.get(name)
        return {}  # cancelling is best effort, and work on a persistent resource always goes on

    def _delete_operation(self, request: Request, version: str, name: str) -> Json:
        if not self._operations.get(name).get("done"):
            raise failed_precondition(f"The operation {name} is not done.")
        self._store.delete(OPERATIONS, name)
        return {}

    def _list(self, request: Request, key: str, source: Source, show: Callable[[Json], Json]) -> Json:
        token, size = _parameter(request, "pageToken"), _parameter(request, "pageSize")
        bodies, next_token = page(request, self._faults, source, token, size)
        reply = {key: [show(body) for body in bodies], "nextPageToken": next_token}
        return {name: value for name, value in reply.items() if value}


def _call_with_name(
    handler: Callable[[Request, str, str], Json], request: Request, version: str, project: str, location: str, **_: str
) -> Json:
    below_parent = request.path.split("/", 6)[6]
    if request.method == "POST":
        below_parent = below_parent.partition(":")[0]
    return handler(request, version, f"{parent_name(project, location)}/{below_parent}")


def _parameter(request: Request, name: str) -> str:
    return request.query.get(name) or request.query.get(snake_case(name), "")
