"""Batch accounts, which are ready at once."""

from __future__ import annotations

import re

from ..errors import ApiError, Json
from ..store import Store
from .pool_rules import refusal
from .pools import KIND as POOLS

KIND = "accounts"
_DEFAULTS = {
    "poolAllocationMode": "BatchService",
    "publicNetworkAccess": "Enabled",
    "dedicatedCoreQuota": 900,
    "lowPriorityCoreQuota": 100,
    "poolQuota": 100,
    "activeJobAndJobScheduleQuota": 300,
}


class Accounts:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, account_id: str) -> Json | None:
        record = self._store.get(KIND, account_id.lower())
        return record["body"] if record else None

    def find(self, account_id: str) -> Json:
        account = self.get(account_id)
        if account is None:
            raise ApiError(404, f"The resource {account_id} was not found.")
        return account

    def put(self, account_id: str, request: Json) -> Json:
        name, location = account_id.rpartition("/")[2], request.get("location")
        if not re.fullmatch(r"[a-z0-9]{3,24}", name):
            raise refusal("InvalidAccountName", "An account's name is 3 to 24 lowercase letters and digits.")
        if not location:
            raise ApiError(400, "The location property is required.", "LocationRequired")
        properties = {**_DEFAULTS, **(request.get("properties") or {})}
        properties.update(provisioningState="Succeeded", accountEndpoint=f"{name}.{location}.batch.azure.com")
        if old := self.get(account_id):
            if old["location"] != location:
                raise ApiError(409, f"The account already exists in {old['location']}.", "InvalidResourceLocation")
            if old["properties"]["poolAllocationMode"] != properties["poolAllocationMode"]:
                raise refusal("PropertyCannotBeUpdated", "The pool allocation mode of an account cannot change.")
        account = {"id": account_id, "name": name, "type": "Microsoft.Batch/batchAccounts", "location": location}
        account |= {key: request[key] for key in ("identity", "tags") if request.get(key)} | {"properties": properties}
        self._store.put(KIND, account_id.lower(), {"body": account})
        return account

    def patch(self, account_id: str, request: Json) -> Json:
        old = self.find(account_id)
        return self.put(
            account_id, old | request | {"properties": old["properties"] | (request.get("properties") or {})}
        )

    def delete(self, account_id: str) -> None:
        self._store.delete(KIND, account_id.lower())
        for pool_id, _ in list(self._store.scan(POOLS, f"{account_id.lower()}/")):
            self._store.delete(POOLS, pool_id)

    def delete_group(self, group_id: str) -> None:
        for kind in (KIND, POOLS):
            for name, _ in list(self._store.scan(kind, f"{group_id.lower()}/")):
                self._store.delete(kind, name)
