"""The encrypted values of stack config, which a comparison of files cannot see into."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from twinpool.model.values import UNKNOWN, Body, Path, Secret, dig
from twinpool.schema.batch import BATCH_ADDRESS, BATCH_NEEDS_EMPTY


def encrypted_places(spec: Any, path: Path = ()) -> Iterator[Path]:
    """The `secure:` values of a spec whose change may be destructive."""
    if isinstance(spec, dict | list):
        for key, item in spec.items() if isinstance(spec, dict) else enumerate(spec):
            yield from encrypted_places(item, (*path, key))
    elif type(spec) is Secret and spec.value is UNKNOWN and _may_replace(path):
        yield path


def _may_replace(path: Path) -> bool:
    inside = path[2:] if path[0] == "pools" else path
    if inside[:1] == ("batch",) and len(inside) > 1:
        return inside[1] in BATCH_ADDRESS + BATCH_NEEDS_EMPTY
    return path[0] in ("pools", "labels", "vertex", "batch") or "nfsMounts" in path


def rewritten_secrets(old: Body, new: Body) -> list[Path]:
    """Each encryption gives other ciphertext, so these may or may not hold new values."""
    return [path for path in encrypted_places(old) if dig(new, *path) not in (None, dig(old, *path))]
