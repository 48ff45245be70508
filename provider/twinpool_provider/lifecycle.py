"""What the engine asks of each of the provider's resources."""

from __future__ import annotations

import secrets
from abc import ABC, abstractmethod

from twinpool.model.findings import Finding
from twinpool.model.values import Body
from twinpool_provider.call import Call, Diff, Stored
from twinpool_provider.notes import Topic
from twinpool_provider.plugin import Plugin


class Lifecycle(ABC):
    type: str

    def __init__(self, plugin: Plugin) -> None:
        self.plugin = plugin

    @abstractmethod
    def check(self, call: Call, olds: Body, news: Body) -> tuple[Body, list[Finding]]:
        """The inputs to use, and what is wrong with them."""

    @abstractmethod
    def diff(self, call: Call, old: Stored, news: Body) -> Diff:
        """For a resource that was just checked. The engine acts on the answer."""

    def compare(self, call: Call, old: Stored, news: Body) -> Diff:
        """The engine also asks in order to show a refresh, or to see what a delete-first replacement takes along.

        Nothing is then approved, refused or noted.
        """
        return Diff({})

    def preview(self, call: Call, inputs: Body) -> Body:
        """The outputs that are known before it is created."""
        return inputs

    @abstractmethod
    def create(self, call: Call, inputs: Body) -> Stored: ...

    @abstractmethod
    def read(self, call: Call, old: Stored) -> Stored | None:
        """None if it is gone. On import, `old` has only its ID."""

    @abstractmethod
    def update(self, call: Call, old: Stored, news: Body) -> Body: ...

    @abstractmethod
    def delete(self, call: Call, old: Stored) -> None: ...


class StateOnly(Lifecycle):
    """A child that has nothing behind it in a cloud. By default it never differs, and its deletion does nothing."""

    def check(self, call: Call, olds: Body, news: Body) -> tuple[Body, list[Finding]]:
        self.plugin.notes.put(Topic.DECLARED, call.urn, {})
        return news, []

    def diff(self, call: Call, old: Stored, news: Body) -> Diff:
        return Diff({})

    def preview(self, call: Call, inputs: Body) -> Body:
        return {}

    def create(self, call: Call, inputs: Body) -> Stored:
        return Stored(secrets.token_hex(8), inputs, self.update(call, Stored("", {}, {}), inputs))

    def read(self, call: Call, old: Stored) -> Stored | None:
        return old

    def update(self, call: Call, old: Stored, news: Body) -> Body:
        return old.outputs

    def delete(self, call: Call, old: Stored) -> None:
        return
