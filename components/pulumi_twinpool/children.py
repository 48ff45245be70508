"""A cluster's children. They are declared at once, and get their inputs only when the plan has passed review."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pulumi

from pulumi_twinpool.bridge import LaterInputs
from pulumi_twinpool.provider import versioned
from pulumi_twinpool.vertex import CustomJob, PersistentResource
from twinpool.guard.ignoring import first_key, respelled
from twinpool.kinds.table import OWN_INPUTS
from twinpool.model import pulumi_types
from twinpool.model.errors import InputError
from twinpool.model.findings import either
from twinpool.model.names import snake_case
from twinpool.model.types import Shape
from twinpool.model.values import Body, dig, has_secret, has_unknown, reveal
from twinpool.plan.cluster import Layout
from twinpool.schema import spec, vertex
from twinpool.schema.batch import BATCH_NEEDS_EMPTY, BATCH_POOL

if TYPE_CHECKING:
    from pulumi_azure_native import batch

_POOL_KEYWORDS = {name: snake_case(name) for name in BATCH_POOL.inputs()}
# azure-native marks nothing secret, and its outputs repeat these inputs.
_HOLD_SECRETS = ("deploymentConfiguration", "mountConfiguration", "startTask", "userAccounts")


def ignored_paths(opts: pulumi.ResourceOptions) -> list[str]:
    """A cluster's `ignore_changes` name inputs of its children, in either spelling."""
    paths = []
    for text in opts.ignore_changes or ():
        path = respelled(text, vertex.PERSISTENT_RESOURCE, BATCH_POOL)
        if path is None:
            examples = either(["labels", "resourcePools[0].replicaCount", "scaleSettings"])
            raise InputError(
                f"ignore_changes: {text} is no input of a PersistentResource or a Pool, such as {examples}."
            )
        paths.append(path)
    return paths


class Children:
    def __init__(
        self,
        parent: pulumi.ComponentResource,
        outline: Body,
        layout: Layout,
        provider: pulumi.ProviderResource | None,
        opts: pulumi.ResourceOptions,
        dependencies: pulumi.Output[Any],
    ) -> None:
        name = parent.pulumi_resource_name
        self._parent, self._opts, self.ignored = parent, opts, ignored_paths(opts)
        self.guard_inputs = LaterInputs(spec.GUARD.fields)
        own = pulumi.ResourceOptions(
            parent=parent,
            provider=provider,
            depends_on=dependencies,
            transformations=[self.guard_inputs.options.capture],
        )
        self.guard = pulumi.CustomResource(pulumi_types.GUARD, name, self.guard_inputs.futures, versioned(own))

        self.vertex_inputs = LaterInputs(spec.PERSISTENT_RESOURCE_INPUTS.fields if layout.vertex else ())
        self.vertex: PersistentResource | None = None
        if layout.vertex:
            adopted = reveal(dig(outline, "vertex", "importId"))
            options = self._options(self.vertex_inputs, vertex.PERSISTENT_RESOURCE, provider=provider, import_=adopted)
            self.vertex = PersistentResource.from_wire(name, self.vertex_inputs.futures, options)

        self.pool_inputs = {pool: LaterInputs(_POOL_KEYWORDS) for pool in layout.pools}
        self.pools = {pool: self._pool(f"{name}-{pool}", pool, outline) for pool in layout.pools}

        self.job_inputs = {
            workload: LaterInputs(OWN_INPUTS[pulumi_types.CUSTOM_JOB].fields) for workload in layout.submitted
        }
        self.jobs: dict[str, CustomJob] = {}
        for workload, inputs in self.job_inputs.items():
            # Protection is for capacity. A protected job could never be submitted again with a new spec.
            options = self._options(inputs, None, provider=provider, protect=False)
            options.depends_on = [self.vertex or self.guard]
            self.jobs[workload] = CustomJob.from_wire(f"{name}-{workload}", inputs.futures, options)

    def _options(self, inputs: LaterInputs, shape: Shape | None, **more: Any) -> pulumi.ResourceOptions:
        """Pulumi does not pass these options from a component to its children."""
        return pulumi.ResourceOptions(
            parent=self._parent,
            depends_on=[self.guard],
            custom_timeouts=self._opts.custom_timeouts,
            retain_on_delete=self._opts.retain_on_delete,
            ignore_changes=[path for path in self.ignored if shape and first_key(path) in shape.fields] or None,
            transformations=[inputs.options.capture],
            **more,
        )

    def _pool(self, name: str, pool: str, outline: Body) -> batch.Pool:
        from pulumi_azure_native import batch

        def may_be_secret(key: str) -> bool:
            given = [dig(outline, *level, "batch", key) for level in ((), ("pools", pool))]
            return has_secret(given) or has_unknown(given)

        # azure-native would update a pool that has nodes, which Azure refuses, and deletes first whenever a name
        # changes. So a generated name replaces new before old, and a fixed one replaces on the inputs themselves.
        fixed = dig(outline, "pools", pool, "batch", "poolName") is not None
        options = self._options(
            self.pool_inputs[pool],
            BATCH_POOL,
            delete_before_replace=fixed,
            replace_on_changes=list(BATCH_NEEDS_EMPTY) if fixed else None,
            additional_secret_outputs=[key for key in _HOLD_SECRETS if may_be_secret(key)] or None,
        )
        futures = self.pool_inputs[pool].futures
        return batch.Pool(name, opts=options, **{_POOL_KEYWORDS[key]: value for key, value in futures.items()})

    def fail(self, error: BaseException) -> None:
        for inputs in (self.guard_inputs, self.vertex_inputs, *self.pool_inputs.values(), *self.job_inputs.values()):
            inputs.fail(error)
