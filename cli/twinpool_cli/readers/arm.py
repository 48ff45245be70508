"""Batch pools as azure-native inputs, as ARM bodies, and inside ARM templates."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from twinpool.kinds.table import BATCH_POOL
from twinpool.model.findings import ERROR, WARNING, Finding
from twinpool.model.names import key_form
from twinpool.model.values import UNKNOWN, Body, Path, show
from twinpool_cli.readers.item import Item, by_form, edited, first_text

_API_VERSION = "2024-07-01"  # that the shapes describe
_POOL_TYPE = "microsoft.batch/batchaccounts/pools"
_ESSENTIALS = ("vmSize", "deploymentConfiguration", "scaleSettings")
_MARKS = {key_form(name) for name in (*_ESSENTIALS, "poolName")}
_SET_BY_SERVICE = {"etag", "provisioningstate", "allocationstate", "creationtime"}
_BESIDE_PROPERTIES = ("identity", "tags")
# `metadata` is also a key of every resource in a template.
_ONLY_IN_PROPERTIES = {key_form(name) for name in BATCH_POOL.shape.inputs(without=(*_BESIDE_PROPERTIES, "metadata"))}


def shows_nodes(fields: Body) -> bool:
    return any(fields.get(key) not in (None, 0, "0") for key in ("currentdedicatednodes", "currentlowprioritynodes"))


def pool_inputs(value: Body, at: Path) -> Item | None:
    """Also what the management SDKs print, which lifts `properties` as azure-native does."""
    fields = by_form(value)
    if _MARKS.isdisjoint(fields):
        return None
    read_back = not _SET_BY_SERVICE.isdisjoint(fields)
    name = first_text(fields.get("poolname"), fields.get("name"))
    given = _with_identity_list(value) if read_back else value
    return Item(BATCH_POOL, name, given, at, read_back=read_back, has_nodes=shows_nodes(fields))


def arm_body(value: Body, at: Path) -> Item | None:
    fields = by_form(value)
    kind = first_text(fields.get("type")).lower()
    if "properties" not in fields or (kind != _POOL_TYPE if kind else _MARKS.isdisjoint(by_form(fields["properties"]))):
        return None
    # With an apiVersion it is a resource cut from a template.
    return _pool(_evaluated(value) if "apiversion" in fields else value, at, first_text(fields.get("name")))


def arm_example(value: Body, at: Path) -> Item | None:
    """The form of the examples in Azure's API specifications: the body beside the parameters of its URL."""
    url = by_form(value.get("parameters"))
    body = url.get("parameters")
    if not isinstance(body, dict) or "poolname" not in url:
        return None
    resource = body | {"name": url["poolname"], "apiVersion": url.get("api-version")}
    return _pool(resource, (*at, "parameters", "parameters"), first_text(url["poolname"]))


def template_pools(owner: Any, at: Path, parent_type: str = "") -> Iterator[Item]:
    """The pools among the `resources` of a template or of a parent resource."""
    resources = by_form(owner).get("resources")
    listed = enumerate(resources) if isinstance(resources, list) else ()
    for key, resource in resources.items() if isinstance(resources, dict) else listed:
        fields, here = by_form(resource), (*at, "resources", key)
        if fields.get("condition") is False:
            continue
        kind = first_text(fields.get("type")).lower().partition("@")[0]
        kind = kind if "." in kind else f"{parent_type}/{kind}"
        if kind == _POOL_TYPE and fields.get("existing") is not True:
            name = first_text(fields.get("name"))
            yield _pool(_evaluated(resource), here, first_text(key, name) if _is_expression(name) else name)
        elif kind == "microsoft.resources/deployments":
            template = by_form(fields.get("properties")).get("template")
            yield from template_pools(template, (*here, "properties", "template"))
        else:
            yield from template_pools(resource, here, kind)


def _is_expression(text: str) -> bool:
    return text[:1] == "[" and text[-1] == "]" and text[1] != "["


def _evaluated(value: Any) -> Any:
    """With each expression, and each property that a loop makes, unknown."""
    if type(value) is str:
        return value if value[:1] != "[" or value[-1] != "]" else UNKNOWN if _is_expression(value) else value[1:]
    if type(value) is list:
        return [_evaluated(item) for item in value]
    if type(value) is not dict:
        return value
    result = {key: _evaluated(item) for key, item in value.items()}
    if type(value.get("copy")) is list:
        del result["copy"]
        result |= {name: UNKNOWN for loop in value["copy"] if (name := first_text(by_form(loop).get("name")))}
    return result


def _pool(resource: Body, at: Path, name: str) -> Item:
    fields = by_form(resource)
    properties = fields.get("properties", {})
    faults = [
        Finding("unknown-field", ERROR, (key,), f"{show(key)} is outside `properties`.", "Move it there.")
        for key in resource
        if key_form(key) in _ONLY_IN_PROPERTIES
    ]
    if not isinstance(properties, dict):
        if properties is not UNKNOWN:
            faults.append(Finding("wrong-type", ERROR, ("properties",), "Expected an object.", "Give an object."))
        properties = dict.fromkeys(_ESSENTIALS, UNKNOWN)
    given = _with_identity_list({key: fields[key] for key in _BESIDE_PROPERTIES if key in fields}) | properties
    if "name" in fields:
        known = isinstance(fields["name"], str)
        given["poolName"], name = (name.rpartition("/")[2],) * 2 if known else (UNKNOWN, name)
    inner = by_form(properties)
    newer = first_text(fields.get("apiversion"))[:10] > _API_VERSION or fields.get("apiversion") is UNKNOWN
    read_back = "etag" in fields or not _SET_BY_SERVICE.isdisjoint(inner)
    severity = WARNING if newer else ERROR
    return Item(BATCH_POOL, name, given, at, _origin, read_back, severity, shows_nodes(inner), faults)


def _origin(path: Path) -> Path:
    if path[:1] == ("poolName",):
        return ("name",)
    if path[:2] == ("identity", "userAssignedIdentities"):
        return path[:2]
    return path if path and path[0] in _BESIDE_PROPERTIES else ("properties", *path)


def _with_identity_list(pool: Body) -> Body:
    """ARM holds the identities as the keys of a map."""

    def as_list(identities: Any) -> Any:
        return [_evaluated(key) for key in identities] if isinstance(identities, dict) else identities

    return dict(edited(pool, ("identity", "userassignedidentities"), as_list))
