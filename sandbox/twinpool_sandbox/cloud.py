"""Both clouds, and direct access to their state for tests."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .batch import countdown
from .batch.accounts import KIND as ACCOUNTS
from .batch.api import BatchApi
from .batch.pools import KIND as POOLS
from .errors import Json
from .faults import Faults
from .store import Store
from .vertex.api import VertexApi
from .vertex.clusters import KIND as CLUSTERS
from .vertex.jobs import CUSTOM, PIPELINE
from .vertex.names import DEFAULT_LOCATION, DEFAULT_PROJECT, parent_name, short_id
from .vertex.wire import parse

_JOB_OUTCOMES = (None, "RUNNING", "SUCCEEDED", "FAILED")


class Cloud:
    """Every method is safe to call from any thread, and none counts as a poll.

    Resources go by their short ID. Where two share one, the second goes by its full name.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.faults = Faults(store)
        self.vertex = VertexApi(store, self.faults)
        self.batch = BatchApi(store, self.faults)
        self.requests: list[tuple[str, str]] = []

    @property
    def job_outcome(self) -> str | None:
        """How running jobs end: SUCCEEDED, FAILED, never (RUNNING), or (None) in success when someone waits."""
        with self.store.transaction():
            return self.store.settings().get("job_outcome")

    @job_outcome.setter
    def job_outcome(self, outcome: str | None) -> None:
        if outcome not in _JOB_OUTCOMES:
            raise ValueError(f"job_outcome must be RUNNING, SUCCEEDED, FAILED or unset, not {outcome!r}.")
        with self.store.transaction():
            self.store.configure(job_outcome=outcome)

    @property
    def require_token(self) -> bool:
        with self.store.transaction():
            return bool(self.store.settings().get("require_token"))

    @require_token.setter
    def require_token(self, required: bool) -> None:
        with self.store.transaction():
            self.store.configure(require_token=required)

    def inject(self, kind: str, **options: Any) -> None:
        with self.store.transaction():
            self.faults.add(kind, options)

    def pending_faults(self) -> list[Json]:
        with self.store.transaction():
            return self.faults.pending()

    def clear_faults(self) -> None:
        with self.store.transaction():
            self.faults.clear()
            self.vertex.clusters.release_hung()
            self.batch.pools.release_held()

    def clusters(self) -> dict[str, Json]:
        return self._bodies(CLUSTERS)

    def jobs(self) -> dict[str, Json]:
        return self._bodies(CUSTOM)

    def pipelines(self) -> dict[str, Json]:
        return self._bodies(PIPELINE)

    def accounts(self) -> dict[str, Json]:
        return self._bodies(ACCOUNTS)

    def pools(self) -> dict[str, Json]:
        with self.store.transaction():
            self.batch.pools.finish_overdue()
        return self._bodies(POOLS)

    def add_cluster(
        self, id: str, body: Json, project: str = DEFAULT_PROJECT, location: str = DEFAULT_LOCATION
    ) -> None:
        with self.store.transaction():
            self.vertex.clusters.add_running(parent_name(project, location), id, parse("PersistentResource", body))

    def add_job(self, body: Json, project: str = DEFAULT_PROJECT, location: str = DEFAULT_LOCATION) -> str:
        with self.store.transaction():
            job = self.vertex.jobs.add_running(parent_name(project, location), CUSTOM, parse("CustomJob", body))
            return short_id(job["name"])

    def finish_job(self, id: str, state: str = "SUCCEEDED") -> None:
        """End a custom job or a pipeline job."""
        with self.store.transaction():
            self.vertex.jobs.finish(self._name(id, CUSTOM, PIPELINE), state.rpartition("_STATE_")[2])

    def remove_cluster(self, id: str) -> None:
        with self.store.transaction():
            name = self._name(id, CLUSTERS)
            self.vertex.jobs.cancel_all_on(name)
            self.vertex.clusters.remove(name)

    def remove_job(self, id: str) -> None:
        with self.store.transaction():
            name = self._name(id, CUSTOM, PIPELINE)
            self.vertex.jobs.finish(name, "CANCELLED")
            self.vertex.jobs.delete(name)

    def edit_cluster(self, id: str, fn: Callable[[Json], object]) -> None:
        with self.store.transaction():
            record = self.vertex.clusters.find(self._name(id, CLUSTERS))
            fn(record["body"])
            self.vertex.clusters.save(record)

    def edit_pool(self, name: str, fn: Callable[[Json], object]) -> None:
        with self.store.transaction():
            record = self.batch.pools.find(self._name(name, POOLS))
            fn(record["body"])
            countdown.start(record, record["polls"] or 1)  # so that the nodes follow an edited target
            self.batch.pools.save(record)

    def settle(self) -> None:
        """Finish every transition that more polls would finish."""
        with self.store.transaction():
            self.vertex.clusters.poll_all(finish=True)
            self.batch.pools.poll_all(finish=True)
            while self.vertex.jobs.poll_all(CUSTOM) or self.vertex.jobs.poll_all(PIPELINE):
                pass

    def _bodies(self, kind: str) -> dict[str, Json]:
        bodies: dict[str, Json] = {}
        with self.store.transaction():
            for name, record in self.store.scan(kind):
                short = short_id(record["body"]["name"])
                bodies[name if short in bodies else short] = record["body"]
        return bodies

    def _name(self, id: str, *kinds: str) -> str:
        for kind in kinds:
            for name, record in self.store.scan(kind):
                if id in (name, short_id(record["body"]["name"])):
                    return name
        raise KeyError(f"There is no {id!r} among the {' or '.join(kinds)}.")
