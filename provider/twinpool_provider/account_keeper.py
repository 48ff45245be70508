"""`twinpool:index:AccountKeeper`: Azure deletes an account with its pools, and a group with its account."""

from __future__ import annotations

from twinpool.model import pulumi_types
from twinpool.model.findings import listed
from twinpool.model.names import short_id
from twinpool.model.values import UNKNOWN, Body, reveal
from twinpool_clouds.errors import Failure
from twinpool_provider.call import UPDATE, Call, Diff, Stored
from twinpool_provider.lifecycle import StateOnly
from twinpool_provider.notes import Topic
from twinpool_provider.pools import Pools


class AccountKeeper(StateOnly):
    type = pulumi_types.ACCOUNT_KEEPER

    def diff(self, call: Call, old: Stored, news: Body) -> Diff:
        """A replacement, so that the old one's Delete comes before the old account's, or the old group's."""
        changed = [key for key in ("accountId", "groupId") if _form(old.inputs.get(key)) != _form(news.get(key))]
        if changed == ["groupId"] and news.get("groupId") is None:
            raise Failure(
                "The Batch account would be deleted with the Foundation's own resource group. Do not name that."
            )
        return Diff(dict.fromkeys(changed, (UPDATE, True)))

    compare = diff

    def create(self, call: Call, inputs: Body) -> Stored:
        self.plugin.notes.put(Topic.HOLDER, _key(inputs), True)
        return super().create(call, inputs)

    def delete(self, call: Call, old: Stored) -> None:
        if self.plugin.notes.get(Topic.HOLDER, _key(old.inputs)):
            return  # only the AccountKeeper itself was replaced
        account = reveal(old.inputs["accountId"])
        if names := [
            pool.name for pool in Pools(self.plugin, call, old.inputs).in_account(account) if not pool.deleting
        ]:
            raise Failure(
                f"The Foundation's Batch account {short_id(account)} is not deleted, because it holds the pools "
                f"{listed(names)}. Keep the Foundation's Azure side, or run the command again once they have drained "
                "or you have deleted them."
            )


def _form(arm_id: object) -> object:
    return arm_id if arm_id is UNKNOWN or arm_id is None else str(reveal(arm_id)).lower()


def _key(inputs: Body) -> str:
    return f"{_form(inputs['accountId'])} {_form(inputs.get('groupId'))}"
