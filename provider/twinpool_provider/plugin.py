"""What the resources of one provider process share. Each part is made when it is first needed, and once."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Hashable
from datetime import date
from typing import TYPE_CHECKING, Any, TypeVar

from twinpool.model.values import Body
from twinpool.stack.engine import Engine
from twinpool.stack.settings import load_settings
from twinpool.stack.state import Deployment
from twinpool.stack.urns import Urn
from twinpool_policies.reviews.common import RULES, Options

if TYPE_CHECKING:
    from twinpool_clouds.vertex.api import Api

T = TypeVar("T")


class Plugin:
    """A process serves one preview or one update, so nothing kept here outlives the run that it describes."""

    def __init__(self, config: Body, engine_address: str) -> None:
        self.config, self._engine_address = config, engine_address
        self.declared: set[str] = set()  # the URNs that the engine has checked in this run
        self._latest = -math.inf, Deployment()  # when an export began, and what it gave
        self._exporting = threading.Lock()
        self._made: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._made:
                self._made[key] = make()
            made: T = self._made[key]
            return made

    @property
    def api(self) -> Api:
        from twinpool_clouds.vertex.api import Api

        return self.once("api", lambda: Api(self.config))

    @property
    def engine(self) -> Engine:
        return self.once("engine", lambda: Engine.listening_at(self._engine_address))

    def options(self, urn: str) -> Options:
        settings = self.once("settings", lambda: load_settings(self.engine.settings_file(), RULES))
        return Options(settings, date.today(), Urn(urn).project, Urn(urn).stack)

    def state(self, project: str, stack: str, organization: str | None = None) -> list[Body]:
        """As it was at the first call. A resource's own entries do not change before its own call."""
        return self.once("state", lambda: self.engine.deployed(project, stack, organization))

    def deployment(self, urn: str) -> Deployment:
        return self.once("deployment", lambda: Deployment(self.state(Urn(urn).project, Urn(urn).stack)))

    @property
    def destroying(self) -> bool:
        return self.engine.command_line.operation == "destroy"

    def deployment_now(self, urn: str) -> Deployment:
        """With what this run has made so far, perhaps in another provider's process. Waiting calls share an export."""
        if self.destroying:
            return self.deployment(urn)
        asked = time.monotonic()
        with self._exporting:
            if self._latest[0] < asked:
                self._latest = time.monotonic(), Deployment(self.engine.deployed(Urn(urn).project, Urn(urn).stack))
            return self._latest[1]
