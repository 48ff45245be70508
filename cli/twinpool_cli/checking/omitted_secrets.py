"""Azure leaves passwords and keys out of what it returns. That is neither a fault nor a change."""

from __future__ import annotations

from typing import Any

from twinpool.model.deployed import Record
from twinpool.model.kind import Cloud
from twinpool.model.types import Shape, element
from twinpool.model.values import UNKNOWN, Body, Secret, dig
from twinpool.schema.batch import BLOB_MOUNT
from twinpool.schema.batch_nodes import CONTAINER_REGISTRY
from twinpool.schema.reading import normalize
from twinpool_cli.readers.item import Item, by_form


def completed(item: Item) -> Any:
    if item.read_back and item.kind and item.kind.cloud is Cloud.BATCH:
        return with_needed_secrets(item.kind.shape, item.new)
    return item.new


def described_record(old: Item, new: Item | None = None) -> Record:
    assert old.kind
    body = normalize(old.kind.shape, old.new)
    if new and old.read_back and old.kind.cloud is Cloud.BATCH:
        body = with_secrets_of(normalize(old.kind.shape, completed(new)), body)
    return Record.of(body, has_nodes=old.has_nodes)


def with_needed_secrets(shape: Shape, given: Any) -> Any:
    """A description in any spelling, with each secret that it must have had as an unknown value."""
    if isinstance(given, list):
        return [with_needed_secrets(shape, item) for item in given]
    if not isinstance(given, dict):
        return given
    stated = {shape.by_form[form]: item for form, item in by_form(given).items() if form in shape.by_form}
    needed = [name for name in shape.required if shape.fields[name].secret is True]
    if shape is CONTAINER_REGISTRY and "userName" in stated:
        needed.append("password")
    if shape is BLOB_MOUNT and stated.keys().isdisjoint(("sasKey", "identityReference")):
        needed.append("accountKey")
    return dict.fromkeys(needed, UNKNOWN) | {
        name: with_needed_secrets(inner, item) if isinstance(inner := element(shape.fields[name].type), Shape) else item
        for name, item in stated.items()
    }


def with_secrets_of(new: Any, described: Any) -> Any:
    """A description that was read against its shape, taken to have had the secrets that the new body has."""
    if isinstance(described, list):
        return [with_secrets_of(dig(new, index), item) for index, item in enumerate(described)]
    if not (isinstance(described, dict) and isinstance(new, dict)):
        return described
    assumed: Body = {key: item for key, item in new.items() if type(item) is Secret or key == "protectedSettings"}
    return assumed | {key: with_secrets_of(new.get(key), item) for key, item in described.items()}
