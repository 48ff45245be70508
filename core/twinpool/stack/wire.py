"""Secrets and unknown values as Pulumi writes them in its protocol, its state and its JSON output."""

import json
from typing import Any

from twinpool.model.values import MASK, UNKNOWN, Secret, map_leaves

_SIGNATURE = "4dabf18193072939515e22adb298388d"
_SECRET = "1b47061264138c4ac30d75fd1eb44270"
_OUTPUT = "d0e6a833031e9bbcd3f4e8bde6ca49a4"
_UNKNOWN_STRING = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
# The engine has one marker for each type of unknown value.
_UNKNOWNS = frozenset(
    {
        _UNKNOWN_STRING,
        "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
        "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
        "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
        "030794c1-ac77-496b-92df-f27374a8bd58",
        "e48ece36-62e2-4504-bad9-02848725956a",
        "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    }
)


def decode(value: Any) -> Any:
    if isinstance(value, str):
        # `pulumi preview --json` writes the mask in place of a secret.
        return UNKNOWN if value in _UNKNOWNS else Secret(UNKNOWN) if value == MASK else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    signature = value.get(_SIGNATURE)
    if signature is None:
        return {key: decode(item) for key, item in value.items()}
    inner = decode(json.loads(value["plaintext"]) if "plaintext" in value else value.get("value", UNKNOWN))
    if signature == _SECRET or (signature == _OUTPUT and value.get("secret")):
        return Secret(inner)
    return inner


def _encode_leaf(leaf: Any) -> Any:
    if type(leaf) is Secret:
        return {_SIGNATURE: _SECRET, "value": encode(leaf.value)}
    return _UNKNOWN_STRING if leaf is UNKNOWN else leaf


def encode(tree: Any) -> Any:
    return map_leaves(tree, _encode_leaf)
