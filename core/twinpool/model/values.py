"""Trees of plain values in which any part may be unknown or secret."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Final, NoReturn, TypeVar

Path = tuple[str | int, ...]
Body = dict[str, Any]
T = TypeVar("T")

MASK: Final = "[secret]"
_BARE_KEY = re.compile(r"[\w:$-]+")


class Undecided(Exception):
    """A value was needed that is not known yet."""


class Unknown:
    """A value that only the deployment will tell. Using it raises `Undecided`, so it cannot pass for data."""

    def __repr__(self) -> str:
        return "[unknown]"

    def _refuse(self, *_: object) -> NoReturn:
        raise Undecided

    __bool__ = __iter__ = __getitem__ = __format__ = get = items = _refuse


UNKNOWN: Final[Any] = Unknown()


class Secret:
    """A value that is never printed. It is `UNKNOWN` where only ciphertext is at hand."""

    __slots__ = ("ciphertext", "value")

    def __init__(self, value: Any, ciphertext: str | None = None) -> None:
        self.value = value
        self.ciphertext = ciphertext

    def __repr__(self) -> str:
        return MASK

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and (self.value, self.ciphertext) == (other.value, other.ciphertext)


def known(value: T) -> T:
    if value is UNKNOWN:
        raise Undecided
    return value


def attempt(compute: Callable[..., Any], *args: Any) -> Any:
    """The result, or `UNKNOWN` if it depends on an unknown value."""
    try:
        return compute(*args)
    except Undecided:
        return UNKNOWN


def map_leaves(tree: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: map_leaves(item, convert) for key, item in tree.items()}
    if isinstance(tree, list):
        return [map_leaves(item, convert) for item in tree]
    return convert(tree)


def leaves(tree: Any) -> Iterator[Any]:
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)
        else:
            yield item


def has_secret(tree: Any) -> bool:
    return any(type(leaf) is Secret for leaf in leaves(tree))


def has_unknown(tree: Any) -> bool:
    return any(leaf is UNKNOWN or (type(leaf) is Secret and has_unknown(leaf.value)) for leaf in leaves(tree))


def reveal(tree: Any) -> Any:
    return map_leaves(tree, lambda leaf: reveal(leaf.value) if type(leaf) is Secret else leaf)


def conceal(tree: Any) -> Any:
    """The tree with each secret unknown. Whatever is computed from this cannot hold a secret."""
    return map_leaves(tree, lambda leaf: UNKNOWN if type(leaf) is Secret else leaf)


def mark_secrets(clear: Any, concealed: Any) -> Any:
    """`clear`, with each part secret that came out differently when the secrets were concealed."""
    if isinstance(clear, dict) and isinstance(concealed, dict):
        return {key: mark_secrets(item, concealed.get(key)) for key, item in clear.items()}
    if isinstance(clear, list) and isinstance(concealed, list) and len(clear) == len(concealed):
        return [mark_secrets(*pair) for pair in zip(clear, concealed, strict=True)]
    return clear if clear is None or clear == concealed else Secret(clear)


def printable(tree: Any) -> Any:
    """The tree as plain JSON, with a placeholder for each secret and unknown value."""
    return map_leaves(tree, lambda leaf: repr(leaf) if leaf is UNKNOWN or type(leaf) is Secret else leaf)


def show(value: Any, limit: int = 120) -> str:
    """A value for a one-line message."""
    if value is None:
        return "(unset)"
    if value is UNKNOWN or type(value) is Secret:
        return repr(value)
    text = json.dumps(printable(value), ensure_ascii=False, default=str)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def dig(tree: Any, *path: str | int) -> Any:
    """The value at a path: None if it is absent, `UNKNOWN` if anything on the way is."""
    for step in path:
        if isinstance(tree, dict):
            tree = tree.get(step)
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
        else:
            return UNKNOWN if tree is UNKNOWN else None
    return tree


def merge(base: Any, override: Any) -> Any:
    """Objects merge key by key; any other value replaces the base."""
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: merge(base.get(key), item) for key, item in override.items()}
    return base if override is None else override


def present(**fields: Any) -> Body:
    return {key: value for key, value in fields.items() if value is not None}


def pick(body: Body, keys: Any) -> Body:
    return {key: body[key] for key in keys if key in body}


def format_path(path: Path) -> str:
    """A path in Pulumi's own notation: `pools.a100.args[0]`, `labels["a.b"]`."""
    steps = (
        f".{step}"
        if isinstance(step, str) and _BARE_KEY.fullmatch(step)
        else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in path
    )
    return "".join(steps).removeprefix(".")
