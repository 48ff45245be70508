"""Calls the provider's gRPC methods in this process, in the engine's order, and keeps the state as the engine would.

Tests of the lifecycle reach the provider only through this file, so that they outlive any change of its internals.
"""

import asyncio
import os
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace
from unittest import mock

import grpc
from google.protobuf import empty_pb2
from google.protobuf.json_format import MessageToDict
from google.rpc import status_pb2
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as pb

from twinpool.stack.command_line import CommandLine
from twinpool.stack.engine import Engine
from twinpool.stack.state import relevant
from twinpool_provider.server import Servicer
from twinpool_sandbox.session import Sandbox

CLUSTER = "twinpool:vertex:PersistentResource"
JOB = "twinpool:vertex:CustomJob"
PIPELINE = "twinpool:vertex:PipelineJob"

_URN = "urn:pulumi:test::training::{}::{}"
_PROVIDER = _URN.format("pulumi:providers:twinpool", "default")
_STACK = {
    "urn": _URN.format("pulumi:pulumi:Stack", "training-test"),
    "type": "pulumi:pulumi:Stack",
    "created": "2027-01-02T00:00:00Z",
}
_RUNS = count(1)
_PATIENCE_SECONDS = 20  # so that an endless wait fails its test


@dataclass
class Result:
    """What one run was told."""

    step: str = ""  # create, same, update, replace or delete-first
    diff: dict = field(default_factory=dict)  # path -> the kind of its change, such as UPDATE_REPLACE
    error: str = ""  # why Check or a later call failed
    partial: bool = False  # the error came with a resource to record
    warnings: list = field(default_factory=list)
    writes: list = field(default_factory=list)  # the methods of the run's requests to the cloud, except GET


class _Failed(Exception):
    """Ends a run. `left` is the ErrorResourceInitFailed detail, if there was one."""

    def __init__(self, message, left=None):
        super().__init__(message)
        self.left = left


class _Context:
    async def abort(self, code, message, trailers=()):
        assert code != grpc.StatusCode.INTERNAL, message
        left = None
        if details := dict(trailers).get("grpc-status-details-bin"):
            left = pb.ErrorResourceInitFailed()
            assert status_pb2.Status.FromString(details).details[0].Unpack(left)
        raise _Failed(message, left)


class Driver:
    """A stack with one lone resource, in a sandbox of its own. Each command is a run with a new Servicer."""

    def __init__(self, directory):
        self._directory = directory
        self.state = []  # entries as `pulumi stack export` has them
        self._clock = count(1)

    def __enter__(self):
        with ExitStack() as cleanup:
            self._sandbox = cleanup.enter_context(Sandbox(self._directory, plugins={}))
            cleanup.enter_context(mock.patch.dict(os.environ, self._sandbox.env, clear=True))
            self.cloud = self._sandbox.cloud
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    @property
    def current(self):
        """The entry that the engine compares with, if there is one."""
        return next((entry for entry in self.state if not entry.get("delete")), None)

    @property
    def ids(self):
        """The short IDs in the state, oldest first."""
        return [entry["id"].rpartition("/")[2] for entry in self.state]

    def preview(self, kind, inputs):
        with self._run("preview") as result:
            self._plan(kind, inputs)
        return result

    def up(self, kind, inputs, *, timeout=_PATIENCE_SECONDS, stop=None, continue_on_error=False):
        """`stop` is "ctrl-c", which cancels the first wait, or "kill", after which the state records nothing."""
        before = deepcopy(self.state)
        with self._run("up") as result:
            news = self._plan(kind, inputs)
            if stop:
                self._call("Cancel", empty_pb2.Empty())
            try:
                self._apply(kind, news, timeout)
            except _Failed:
                if continue_on_error:
                    with suppress(_Failed):
                        self._delete_replaced()
                raise
            if stop != "kill":
                self._delete_replaced()
        if stop == "kill":
            self.state = before
        return result

    def refresh(self):
        with self._run("refresh") as result:
            for entry in list(self.state):
                now = self._call("Read", pb.ReadRequest(**_known(entry, "properties", "inputs")))
                if now.id:
                    entry.update(inputs=MessageToDict(now.inputs), outputs=MessageToDict(now.properties))
                else:
                    self.state.remove(entry)
        return result

    def adopt(self, kind, resource_id):
        """As `pulumi import` does. The state stays empty if there is no such resource."""
        with self._run("import") as result:
            found = self._call("Read", pb.ReadRequest(urn=_urn(kind), id=resource_id))
            if found.id:
                self._record(kind, found, MessageToDict(found.inputs))
        return result

    def destroy(self):
        with self._run("destroy") as result:
            for entry in self.state[::-1]:
                self._delete(entry)
                self.state.remove(entry)
        return result

    @contextmanager
    def _engine(self, command):
        """The one place that stands in for the engine: its command line, its export of the state and its log."""

        engine = Engine(os.getpid(), "pulumi", CommandLine([command], {}), {}, self._directory)

        def log(entry):
            if entry.severity == engine_pb2.WARNING:
                self._result.warnings.append(entry.message)

        with (
            mock.patch.multiple(
                Engine,
                listening_at=lambda address: engine,
                settings_file=lambda engine: None,
                deployed=lambda *stack: relevant(deepcopy([_STACK, *self.state])),
            ),
            mock.patch.object(engine_pb2_grpc, "EngineStub", lambda channel: SimpleNamespace(Log=log)),
        ):
            yield

    @contextmanager
    def _run(self, command):
        self._result = result = Result()
        seen = len(self.cloud.requests)
        with self._engine(command):
            self._servicer = Servicer(f"127.0.0.1:{next(_RUNS)}")  # never dialled, but it tells one run from another
            config = self._call("CheckConfig", pb.CheckRequest(urn=_PROVIDER)).inputs
            self._call("Configure", pb.ConfigureRequest(args=config))
            try:
                yield result
            except _Failed as failure:
                result.error, result.partial = str(failure), failure.left is not None
        result.writes = [method for method, _ in self.cloud.requests[seen:] if method != "GET"]

    def _call(self, method, request):
        return asyncio.run(getattr(self._servicer, method)(request, _Context()))

    def _check(self, kind, inputs, olds=None):
        checked = self._call("Check", pb.CheckRequest(urn=_urn(kind), olds=olds, news=inputs))
        if checked.failures:
            raise _Failed("\n".join(failure.reason for failure in checked.failures))
        return MessageToDict(checked.inputs)

    def _plan(self, kind, inputs):
        """Chooses the step, and returns the checked inputs."""
        old, result = self.current, self._result
        if old is None or old.get("pendingReplacement"):
            result.step = "create"
            return self._check(kind, inputs)
        news = self._check(kind, inputs, old["inputs"])
        diff = self._call("Diff", pb.DiffRequest(**_known(old), news=news))
        result.diff = {path: pb.PropertyDiff.Kind.Name(each.kind) for path, each in diff.detailedDiff.items()}
        if diff.replaces:
            result.step = "delete-first" if diff.deleteBeforeReplace else "replace"
            return self._check(kind, inputs)
        result.step = "update" if diff.changes == pb.DiffResponse.DIFF_SOME or old.get("initErrors") else "same"
        return news

    def _apply(self, kind, news, timeout):
        old, step = self.current, self._result.step
        if step == "same":
            old["inputs"] = news
        elif step == "update":
            self._update(old, news, timeout)
        else:
            if step == "delete-first":
                self._delete(old)
                old["pendingReplacement"] = True
            self._create(kind, news, timeout)

    def _create(self, kind, news, timeout):
        try:
            made = self._call("Create", pb.CreateRequest(urn=_urn(kind), properties=news, timeout=timeout))
        except _Failed as failure:
            if failure.left:
                self._record(kind, failure.left, news, initErrors=list(failure.left.reasons))
            raise
        self._record(kind, made, news)

    def _update(self, entry, news, timeout):
        try:
            updated = self._call("Update", pb.UpdateRequest(**_known(entry), news=news, timeout=timeout))
        except _Failed as failure:
            if left := failure.left:
                entry.update(inputs=news, outputs=MessageToDict(left.properties), initErrors=list(left.reasons))
            raise
        entry.update(inputs=news, outputs=MessageToDict(updated.properties), initErrors=[])

    def _delete(self, entry):
        self._call("Delete", pb.DeleteRequest(**_known(entry, "properties"), timeout=_PATIENCE_SECONDS))

    def _delete_replaced(self):
        for entry in self.state[::-1]:
            if entry.get("delete"):
                self._delete(entry)
                self.state.remove(entry)

    def _record(self, kind, reply, inputs, **more):
        if old := self.current:
            old["delete"] = True
            if old.get("pendingReplacement"):
                self.state.remove(old)
        self.state.append(
            {
                "urn": _urn(kind),
                "type": kind,
                "id": reply.id,
                "provider": f"{_PROVIDER}::1",
                "created": f"2027-01-02T00:00:{next(self._clock):02}Z",
                "inputs": inputs,
                "outputs": MessageToDict(reply.properties),
                **more,
            }
        )


def _urn(kind):
    return _URN.format(kind, "main")


def _known(entry, outputs="olds", inputs="old_inputs"):
    """An entry as the fields of a request. The protocol names them differently from call to call."""
    return {"urn": entry["urn"], "id": entry["id"], outputs: entry["outputs"], inputs: entry["inputs"]}
