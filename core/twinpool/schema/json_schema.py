"""Shapes as JSON Schema, for editors and for the policy pack's config."""

from twinpool.model.types import ANY, Choice, ListOf, MapOf, OneOrMany, Scalar, Shape, Type, shapes_under
from twinpool.model.values import Body

# In stack config any value may be encrypted, and `pulumi config set` may quote a number.
_SECURE = {"type": "object", "properties": {"secure": {"type": "string"}}, "required": ["secure"]}
_ALSO = {"string": ["number"], "integer": ["string"], "number": ["string"], "boolean": []}


def json_schema(root: Shape, *, inline: bool = False) -> Body:
    """The root's schema. Unless it is inline, it refers to `definitions(root)` and allows what stack config does."""
    return _object(root, inline)


def definitions(*roots: Shape) -> Body:
    return {shape.name: _object(shape, False) for shape in shapes_under(*roots)}


def _object(shape: Shape, inline: bool) -> Body:
    fields = {
        name: _type(field.type, inline) | {"description": field.description} for name, field in shape.inputs().items()
    }
    schema = {"type": "object", "description": shape.doc, "properties": fields, "additionalProperties": False}
    if "approveRemove" in fields:  # the rest of a cluster that goes may be left out
        return schema | {"anyOf": [{"required": shape.required}, {"required": ["approveRemove"]}]}
    return schema | ({"required": shape.required} if shape.required else {})


def _type(type_: Type, inline: bool) -> Body:
    if isinstance(type_, Shape):
        return _object(type_, True) if inline else {"allOf": [{"$ref": f"#/definitions/{type_.name}"}]}
    if isinstance(type_, OneOrMany):
        return {"anyOf": [_type(type_.item, inline), _type(ListOf(type_.item), inline)]}
    if isinstance(type_, ListOf):
        return {"type": "array", "items": _type(type_.item, inline)}
    if isinstance(type_, MapOf):
        return {"type": "object", "additionalProperties": _type(type_.item, inline)}
    if type_ is ANY:
        return {}
    if isinstance(type_, Choice):
        return {"enum": list(type_.words)}
    assert isinstance(type_, Scalar)
    return {"type": type_.name} if inline else {"anyOf": [{"type": [type_.name, *_ALSO[type_.name]]}, _SECURE]}
