"""`pulumi stack export`, a file backend's checkpoint, and `pulumi preview --json`."""

from __future__ import annotations

from typing import Any, NamedTuple

from twinpool.guard.ignoring import parse_path
from twinpool.model import pulumi_types
from twinpool.model.errors import InputError
from twinpool.model.values import Body, Path, dig, format_path
from twinpool.stack import wire
from twinpool.stack.state import is_relevant
from twinpool.stack.urns import Urn
from twinpool.text.documents import Document
from twinpool_policies.reviews.stack import is_judged

_EXPORTS: tuple[Path, ...] = (("deployment",), ("checkpoint", "latest"))
_TYPES = {"id": str, "parent": str, "provider": str, "created": str, "inputs": dict, "outputs": dict}
# Any other step with a new state is checked, so that one that a newer Pulumi adds is not passed unseen.
_NOT_DEPLOYING = ("refresh", "read", "discard", "delete", "remove")


class SavedResource(NamedTuple):
    entry: Body
    at: Path
    former_urn: str = ""
    deleted_first: bool = False


class SavedStack(NamedTuple):
    project: str
    stack: str | None
    resources: list[SavedResource]  # those that twinpool judges, as they are or will be
    entries: list[Body]  # what is deployed
    foundation: str | None = None  # its URN
    is_preview: bool = False
    deleted: tuple[SavedResource, ...] = ()
    failures: tuple[tuple[Path, str], ...] = ()
    is_destroy: bool = False


def read_state(document: Document) -> SavedStack | None:
    """None if the file is of another kind."""
    data = document.data
    if not isinstance(data, dict):
        return None
    if data.get("version") in (1, 2, 3, 4) or dig(data, "deployment", "resources", 0, "urn"):
        at = next((path for path in _EXPORTS if path[0] in data), None)
        if at or len(data) == 1:  # a stack that was never deployed has only a version
            return _export(document, at or _EXPORTS[0])
    failed_early = dig(data, "diagnostics", 0, "severity")
    if "changeSummary" in data or dig(data, "steps", 0, "urn") or failed_early:
        return _preview(document)
    return None


def _export(document: Document, at: Path) -> SavedStack:
    if not isinstance(dig(document.data, *at), dict | None):
        raise _malformed(document, at, "an object")
    listed = [_resource(document, path) for path in _items(document, (*at, "resources"))]
    judged = [each for each in listed if _is_judged(each.entry)]
    foundations = [each.entry["urn"] for each in listed if each.entry["type"] == pulumi_types.FOUNDATION]
    urn = Urn(listed[0].entry["urn"]) if listed else None
    return SavedStack(
        urn.project if urn else "",
        urn.stack if urn else None,
        [each for each in judged if not each.entry.get("delete")],
        [each.entry for each in listed if _is_kept(each.entry)],
        min(foundations, key=lambda each: Urn(each).name != "foundation", default=None),  # as `deploy_stack` names it
    )


def _preview(document: Document) -> SavedStack:
    staying: dict[str, SavedResource] = {}
    deployed: dict[str, Body] = {}
    deleted, deleted_first, urn, is_destroy = [], set(), None, False
    for at in _items(document, ("steps",)):
        step = dig(document.data, *at)
        operation = dig(step, "op")
        if not isinstance(operation, str):
            raise _malformed(document, at, "a step with an `op`")
        old, new = (
            _resource(document, (*at, side), step.get("urn")) if step.get(side) is not None else None
            for side in ("oldState", "newState")
        )
        either = new or old
        if either is None:
            continue
        urn = Urn(either.entry["urn"])
        is_destroy |= operation == "delete" and urn.type == pulumi_types.STACK
        if not _is_judged(either.entry):
            if old and _is_kept(old.entry):
                deployed.setdefault(old.entry["urn"], old.entry)
            continue
        if old and operation == "delete-replaced" and old.entry["urn"] not in staying:
            deleted_first.add(old.entry["urn"])
        elif old and operation == "delete" and not old.entry.get("delete"):
            deleted.append(old)
            deployed[old.entry["urn"]] = old.entry
        elif new and not operation.startswith(_NOT_DEPLOYING):
            former = old.entry["urn"] if old else ""
            staying.setdefault(new.entry["urn"], SavedResource(new.entry, new.at, former, former in deleted_first))
            if old:  # a replacement marks it as deleted while the preview runs
                deployed.setdefault(former, old.entry | {"delete": False})
    failures = tuple(
        (at, str(dig(document.data, *at, "message") or "").strip())
        for at in _items(document, ("diagnostics",))
        if dig(document.data, *at, "severity") == "error"
    )
    project, stack = (urn.project, urn.stack) if urn else ("", None)
    return SavedStack(
        project,
        stack,
        list(staying.values()),
        list(deployed.values()),
        None,
        True,
        tuple(deleted),
        failures,
        is_destroy,
    )


def _is_judged(entry: Body) -> bool:
    return is_judged(entry["type"]) and not entry.get("external")


def _is_kept(entry: Body) -> bool:
    return is_relevant(entry["type"]) and not entry.get("external")


def _items(document: Document, at: Path) -> list[Path]:
    items = dig(document.data, *at)
    if not isinstance(items, list | None):
        raise _malformed(document, at, "a list")
    return [(*at, index) for index in range(len(items or ()))]


def _is_urn(value: Any) -> bool:
    return isinstance(value, str) and value.count("::") >= 3


def _resource(document: Document, at: Path, step_urn: Any = None) -> SavedResource:
    """Refuses what Pulumi would not have written, since the reviews trust the engine."""
    given = dig(document.data, *at)
    urn = dig(given, "urn") or step_urn
    if not isinstance(given, dict) or not _is_urn(urn):
        raise _malformed(document, at, "a resource with a URN")
    entry = {key: value for key, value in given.items() if value is not None} | {"urn": urn, "type": Urn(urn).type}
    if not _is_kept(entry):
        return SavedResource(entry, at)
    for key, kind in _TYPES.items():
        if not isinstance(entry.get(key, kind()), kind):
            raise _malformed(document, (*at, key), "text" if kind is str else "an object")
    if ("parent" in entry or entry["type"] == pulumi_types.GUARD) and not _is_urn(entry.get("parent")):
        raise _malformed(document, (*at, "parent"), "a URN")
    if not _has_usable_values(entry):
        raise _malformed(document, at, "a resource as Pulumi writes it")
    return SavedResource(entry, at)


def _has_usable_values(entry: Body) -> bool:
    try:
        inputs = wire.decode(entry.get("inputs", {}))
        node_count = wire.decode(dig(entry, "outputs", "initialNodeCount"))
        if not isinstance(inputs, dict) or not isinstance(ignored := inputs.get("ignoreChanges", []), list):
            return False
        lists = [inputs.get(key, []) for key in ("names", "movedAccounts") if entry["type"] == pulumi_types.GUARD]
        if not all(isinstance(each, list) and all(isinstance(name, str) for name in each) for each in lists):
            return False
        wire.decode([dig(entry, "outputs", key) for key in ("createTime", "creationTime")])
        for path in ignored:
            parse_path(path)
    except (TypeError, ValueError, RecursionError):
        return False
    return isinstance(node_count, int | None)


def _malformed(document: Document, at: Path, wanted: str) -> InputError:
    return InputError(f"{document.name}: line {document.locate(at).line}: {format_path(at)} should be {wanted}.")
