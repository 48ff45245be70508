"""The encrypted values of stack config, which a comparison of files cannot see into."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from twinpool.guard.verdict import Ruling
from twinpool.kinds.table import WORKLOAD
from twinpool.model.changes import REPLACES, Change
from twinpool.model.values import UNKNOWN, Body, Path, Secret, dig
from twinpool.schema.batch import BATCH_ADDRESS, BATCH_NEEDS_EMPTY


def encrypted_places(spec: Any) -> Iterator[Path]:
    """The `secure:` values of a spec whose change may be destructive."""
    return filter(_may_replace, _encrypted(spec))


def _encrypted(tree: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(tree, dict | list):
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _encrypted(item, (*path, key))
    elif type(tree) is Secret and tree.value is UNKNOWN:
        yield path


def _may_replace(path: Path) -> bool:
    inside = path[2:] if path[0] == "pools" else path
    if inside[:1] == ("batch",) and len(inside) > 1:
        return inside[1] in BATCH_ADDRESS + BATCH_NEEDS_EMPTY
    return path[0] in ("pools", "labels", "vertex", "batch") or "nfsMounts" in path


def rewritten_secrets(old: Body, new: Body) -> list[Path]:
    """Each encryption gives other ciphertext, so these may or may not hold new values."""
    return [path for path in encrypted_places(old) if dig(new, *path) not in (None, dig(old, *path))]


def with_rewritten_run(ruling: Ruling, old: Body, new: Body) -> Ruling:
    """A plan keeps no ciphertext, so only the specs show that a submitted workload's secret may have changed."""
    if ruling.target.kind is not WORKLOAD or ruling.comparison.wanted is None:
        return ruling
    before, after = (dig(spec, "workloads", ruling.target.key) for spec in (old, new))
    pairs = ((path, dig(before, *path), dig(after, *path)) for path in _encrypted(before))
    found = [Change((), path, was, now, REPLACES, False, True) for path, was, now in pairs if now not in (None, was)]
    return ruling._replace(comparison=ruling.comparison._replace(changes=[*ruling.comparison.changes, *found]))
