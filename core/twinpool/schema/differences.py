"""What differs between two bodies of one shape, after defaults and other spellings of the same value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from twinpool.model.changes import REPLACES, Change, Effect
from twinpool.model.types import Field, ListOf, MapOf, Shape, Type
from twinpool.model.values import UNKNOWN, Body, Path, Secret, has_unknown, reveal

_ZEROS: tuple[Any, ...] = (0, "", [], {})  # False equals 0


class Difference(NamedTuple):
    path: Path
    old: Any
    new: Any
    undecided: bool = False  # one side is unknown, so they may yet be equal

    def classed(self, effect: Effect, destructive: bool, key: Path | None = None) -> Change:
        return Change(self.path, key or self.path, self.old, self.new, effect, destructive, self.undecided)


def differences(shape: Shape, old: Body, new: Body, path: Path = ()) -> Iterator[Difference]:
    for name, field in shape.fields.items():
        before, after = old.get(name), new.get(name)
        if before != after:
            yield from _compare(field, field.type, _settled(field, before), _settled(field, after), (*path, name))


def _settled(field: Field, value: Any) -> Any:
    """An absent value is the default; without a default, a zero value is absent, as on the wire."""
    plain = value.value if type(value) is Secret else value
    if isinstance(plain, str) and plain.endswith("_UNSPECIFIED"):  # the zero value of Google's enums
        return field.default
    if field.default is not None:
        return field.default if plain is None else value
    return None if not field.presence and plain in _ZEROS else value


def _compare(field: Field, type_: Type, old: Any, new: Any, path: Path) -> Iterator[Difference]:
    before, after = (side.value if type(side) is Secret else side for side in (old, new))
    if before is UNKNOWN or after is UNKNOWN:
        if (old is None and type(new) is Secret) or (new is None and type(old) is Secret):
            yield Difference(path, old, new)
        elif after is not before and not (before is UNKNOWN and type(old) is Secret):  # ciphertext is no change
            yield Difference(path, old, new, undecided=True)
    elif field.presence and (old is None) != (new is None):
        yield Difference(path, old, new)
    elif isinstance(type_, Shape):
        yield from differences(type_, old or {}, new or {}, path)
    elif isinstance(type_, MapOf):
        old, new = old or {}, new or {}
        for key in sorted(old.keys() | new.keys()):
            yield from _compare(field, type_.item, old.get(key), new.get(key), (*path, key))
    elif field.same and old is not None and new is not None and type_ is field.type and not has_unknown([old, new]):
        if not field.same(reveal(old), reveal(new)):
            yield Difference(path, old, new)
    elif isinstance(type_, ListOf) and len(old or ()) == len(new or ()):
        for index, pair in enumerate(zip(old or (), new or (), strict=True)):
            yield from _compare(field, type_.item, pair[0], pair[1], (*path, index))
    elif reveal(old) != reveal(new):
        yield Difference(path, old, new, undecided=not isinstance(type_, ListOf) and has_unknown([old, new]))


def stated_by_both(old: Body, new: Body, names: Iterable[str]) -> tuple[Body, Body]:
    """A part of the address that only one side states is no change: the other got it from elsewhere."""
    one_sided = {name for name in names if name not in old or name not in new}
    return ({k: v for k, v in old.items() if k not in one_sided}, {k: v for k, v in new.items() if k not in one_sided})


def trigger_changes(name: str, old: Body, new: Body, *, destructive: bool) -> list[Change]:
    """For an input that is sent to no cloud, and whose change replaces."""
    before, after = old.get(name), new.get(name)
    if has_unknown(before):
        return []  # ciphertext is no change
    if has_unknown(after):
        return [Change((name,), (name,), before, after, REPLACES, destructive, True)]
    same = (reveal(before) or None) == (reveal(after) or None)
    return [] if same else [Change((name,), (name,), before, after, REPLACES, destructive)]
