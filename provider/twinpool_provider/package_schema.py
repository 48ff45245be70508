"""The Pulumi package schema, from which SDKs in other languages are generated."""

from __future__ import annotations

from twinpool import __version__
from twinpool.kinds.table import OUTPUTS, OWN_INPUTS
from twinpool.model import pulumi_types
from twinpool.model.types import ANY, Choice, Field, ListOf, MapOf, Shape, Type, shapes_under
from twinpool.model.values import Body
from twinpool.schema import spec

_DESCRIPTION = "One spec, deployed as a Vertex AI persistent resource and equivalent Azure Batch pools."


def _type_token(shape: Shape) -> str:
    return f"twinpool:index:{shape.name}"


def _type(type_: Type, plain: bool = False) -> Body:
    flag = {"plain": True} if plain else {}
    if isinstance(type_, Shape):
        return {"$ref": f"#/types/{_type_token(type_)}"} | flag
    if isinstance(type_, ListOf):
        return {"type": "array", "items": _type(type_.item, plain)} | flag
    if isinstance(type_, MapOf):
        return {"type": "object", "additionalProperties": _type(type_.item, plain)} | flag
    if type_ is ANY:
        return {"$ref": "pulumi.json#/Any"}
    return {"type": "string" if isinstance(type_, Choice) else type_.name} | flag


def _properties(fields: dict[str, Field], *, inputs: bool = True) -> Body:
    return {
        name: _type(field.type, field.plain and inputs)
        | {"description": field.description}
        | ({"secret": True} if field.secret is True else {})
        for name, field in fields.items()
    }


def _resource(inputs: Shape, results: dict[str, Field]) -> Body:
    return {
        "description": inputs.doc,
        "type": "object",
        "inputProperties": _properties(inputs.inputs()),
        "requiredInputs": inputs.required,
        "properties": _properties(results, inputs=False),
        "required": [name for name, field in results.items() if field.required],
    }


def package_schema() -> Body:
    components = {pulumi_types.CLUSTER: spec.CLUSTER, pulumi_types.FOUNDATION: spec.FOUNDATION}
    roots = components | OWN_INPUTS
    nested = [shape for shape in shapes_under(*roots.values()) if shape not in roots.values()]
    resources = {token: _resource(shape, OUTPUTS[token]) for token, shape in roots.items()}
    for token in components:
        resources[token]["isComponent"] = True
    resources[pulumi_types.GUARD] = _resource(spec.GUARD, {})
    config = _properties(spec.PROVIDER.inputs())
    return {
        "name": "twinpool",
        "displayName": "twinpool",
        "version": __version__,
        "description": _DESCRIPTION,
        "keywords": ["category/cloud", "kind/component", "vertex-ai", "azure-batch"],
        "config": {"variables": config},
        "provider": {"description": spec.PROVIDER.doc, "type": "object", "inputProperties": config},
        "resources": resources,
        "types": {
            _type_token(shape): {
                "description": shape.doc,
                "type": "object",
                "properties": _properties(shape.inputs()),
                "required": shape.required,
            }
            for shape in nested
        },
        "language": {
            "nodejs": {"respectSchemaVersion": True},
            "go": {"respectSchemaVersion": True, "importBasePath": "example.com/pulumi-twinpool/sdk/go/twinpool"},
            "csharp": {"respectSchemaVersion": True},
            "python": {
                "respectSchemaVersion": True,
                "inputTypes": "classes-and-dicts",
            },
        },
    }
