"""`twinpool:index:Guard`: a Cluster's own child, with nothing behind it in a cloud."""

from __future__ import annotations

import secrets

from twinpool.model import pulumi_types
from twinpool.model.findings import Finding
from twinpool.model.values import Body
from twinpool.stack.urns import Urn
from twinpool_provider.call import Call, Diff, Stored
from twinpool_provider.lifecycle import Lifecycle


class Guard(Lifecycle):
    type = pulumi_types.GUARD

    def check(self, call: Call, olds: Body, news: Body) -> tuple[Body, list[Finding]]:
        name = Urn(call.urn).name
        return news | {"names": [*(each for each in olds.get("names", ()) if each != name), name]}, []

    def diff(self, call: Call, old: Stored, news: Body) -> Diff:
        """The engine stores new inputs even so, and an edit of a token is then no change."""
        return Diff({})

    def preview(self, inputs: Body) -> Body:
        return {}

    def create(self, call: Call, inputs: Body) -> Stored:
        return Stored(secrets.token_hex(8), inputs, {})

    def read(self, call: Call, old: Stored) -> Stored | None:
        return old

    def update(self, call: Call, old: Stored, news: Body) -> Body:
        return {}

    def delete(self, call: Call, old: Stored) -> None:
        """It exists only in the state."""
