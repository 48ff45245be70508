"""Pulumi's provider protocol, on top of a `Package`."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2
from pulumi.runtime.proto import provider_pb2 as pb

from . import VERSION
from .client import PluginError
from .resource import Naming, Package, Resource
from .values import conceal, from_struct, reveal, to_struct


class Service:
    def __init__(self, name: str, package: Package) -> None:
        self._name, self._package = name, package

    def handler(self) -> grpc.GenericRpcHandler:
        """The calls that are left out answer UNIMPLEMENTED, which the engine takes as a wish for its default."""
        methods: dict[str, tuple[Any, Callable[[Any], Any]]] = {
            "GetPluginInfo": (Empty, lambda request: plugin_pb2.PluginInfo(version=VERSION)),
            "Cancel": (Empty, lambda request: Empty()),
            "GetSchema": (pb.GetSchemaRequest, self._schema),
            "Configure": (pb.ConfigureRequest, self._configure),
            "Invoke": (pb.InvokeRequest, self._invoke),
            "Check": (pb.CheckRequest, self._check),
            "Diff": (pb.DiffRequest, self._diff),
            "Create": (pb.CreateRequest, self._create),
            "Read": (pb.ReadRequest, self._read),
            "Update": (pb.UpdateRequest, self._update),
            "Delete": (pb.DeleteRequest, self._delete),
        }
        handlers = {name: _unary(request_type, method) for name, (request_type, method) in methods.items()}
        return grpc.method_handlers_generic_handler("pulumirpc.ResourceProvider", handlers)

    def _resource(self, urn: str) -> Resource:
        return self._package.resource(urn.split("::", 3)[2].rpartition("$")[2])

    def _schema(self, request: pb.GetSchemaRequest) -> pb.GetSchemaResponse:
        return pb.GetSchemaResponse(schema=json.dumps({"name": self._name}))

    def _configure(self, request: pb.ConfigureRequest) -> pb.ConfigureResponse:
        self._package.config.update(reveal(from_struct(request.args)))
        return pb.ConfigureResponse(
            acceptSecrets=self._package.accepts_secrets,
            supportsPreview=True,
            supports_autonaming_configuration=self._package.accepts_naming,
        )

    def _invoke(self, request: pb.InvokeRequest) -> pb.InvokeResponse:
        arguments = from_struct(request.args)
        response = pb.InvokeResponse()
        getattr(response, "return").update(conceal(self._package.invoke(request.tok, reveal(arguments)), arguments))
        return response

    def _check(self, request: pb.CheckRequest) -> pb.CheckResponse:
        suffix, options = hashlib.sha256(request.randomSeed or os.urandom(8)).hexdigest(), request.autonaming
        mode = pb.CheckRequest.AutonamingOptions.Mode.Name(options.mode) if request.HasField("autonaming") else None
        naming = Naming(request.urn.split("::", 3)[3], suffix, mode, options.proposed_name)
        old, new = from_struct(request.olds), from_struct(request.news)
        inputs, reasons = self._resource(request.urn).check(old, new, naming)
        return pb.CheckResponse(inputs=to_struct(inputs), failures=[pb.CheckFailure(reason=each) for each in reasons])

    def _diff(self, request: pb.DiffRequest) -> pb.DiffResponse:
        old, new, outputs = (reveal(from_struct(each)) for each in (request.old_inputs, request.news, request.olds))
        changes = self._resource(request.urn).diff(old, new, outputs)
        return pb.DiffResponse(
            changes=pb.DiffResponse.DIFF_SOME if changes.changed else pb.DiffResponse.DIFF_NONE,
            diffs=sorted(changes.changed),
            replaces=sorted(changes.replaced),
            deleteBeforeReplace=changes.delete_first,
            detailedDiff={
                path: pb.PropertyDiff(kind=pb.PropertyDiff.Kind.Value(kind), inputDiff=True)
                for path, kind in changes.paths.items()
            },
            hasDetailedDiff=True,
        )

    def _create(self, request: pb.CreateRequest) -> pb.CreateResponse:
        resource, given = self._resource(request.urn), from_struct(request.properties)
        inputs = reveal(given)
        resource_id = "" if request.preview else resource.identify(inputs)
        outputs = resource.preview(inputs) if request.preview else resource.create(resource_id, inputs)
        return pb.CreateResponse(id=resource_id, properties=to_struct(conceal(outputs, given)))

    def _update(self, request: pb.UpdateRequest) -> pb.UpdateResponse:
        resource, given = self._resource(request.urn), from_struct(request.news)
        if request.preview:
            outputs = resource.preview_update(request.id, reveal(given), reveal(from_struct(request.olds)))
        else:
            outputs = resource.update(request.id, reveal(from_struct(request.old_inputs)), reveal(given))
        return pb.UpdateResponse(properties=to_struct(conceal(outputs, given)))

    def _read(self, request: pb.ReadRequest) -> pb.ReadResponse:
        inputs, outputs = from_struct(request.inputs), from_struct(request.properties)
        found = self._resource(request.urn).read(request.id, reveal(inputs), reveal(outputs))
        if found is None:
            return pb.ReadResponse()
        return pb.ReadResponse(
            id=request.id, inputs=to_struct(conceal(found[0], inputs)), properties=to_struct(conceal(found[1], outputs))
        )

    def _delete(self, request: pb.DeleteRequest) -> Empty:
        self._resource(request.urn).delete(request.id, reveal(from_struct(request.properties)))
        return Empty()


def _unary(request_type: Any, method: Callable[[Any], Any]) -> grpc.RpcMethodHandler[Any, Any]:
    def call(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return method(request)
        except PluginError as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))

    return grpc.unary_unary_rpc_method_handler(call, request_type.FromString, lambda reply: reply.SerializeToString())
