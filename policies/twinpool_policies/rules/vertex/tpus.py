"""TPU machines, their topologies, and the jobs that use them."""

from __future__ import annotations

from math import prod

from twinpool.model.findings import WARNING, either
from twinpool.model.node import Node
from twinpool.schema.vertex import CUSTOM_JOB_SPEC, MACHINE_SPEC, RAY_SPEC, SERVING_MACHINE_SPEC
from twinpool_policies.rule import Context, Problem, check, declare, rule
from twinpool_policies.rules.constraints import Problems, matching, owner, stated
from twinpool_policies.rules.vertex.common import (
    COMPUTE_DOCS,
    DOCS,
    is_blank,
    is_tpu,
    machine_of,
    machine_specs,
    setting,
)

_CHIPS_OF_ONE_HOST = 8  # as acceleratorCount counts them on TPU v2 and v3

TOPOLOGY = declare("tpu-topology", "A TPU machine has a topology that it supports.", source=COMPUTE_DOCS)


@check(TOPOLOGY, SERVING_MACHINE_SPEC)
def topology_form(spec: Node, context: Context) -> Problems:
    machine, at = machine_of(spec, context), spec.at("tpuTopology")
    if at.get() and machine and not machine.tpu_chips:
        yield Problem(at, f"{stated(at)}, but {machine.name} takes no topology.", "Remove it.", WARNING)
    elif spec.get("machineType"):
        yield from matching(at, r"[1-9][0-9]*(x[1-9][0-9]*){1,2}", "a topology", "a form such as 2x4 or 2x2x2")


@check(TOPOLOGY, MACHINE_SPEC)
def training_topology(spec: Node, context: Context) -> Problems:
    machine, topology = machine_of(spec, context), spec.get("tpuTopology")
    if machine and machine.tpu_topologies:
        if topology not in machine.tpu_topologies:
            at = spec.at("tpuTopology")
            message = f"{stated(at)}, but {machine.name} needs one of its own topologies."
            yield Problem(at, message, f"Use {either(machine.tpu_topologies)}.")
    elif topology:
        yield from topology_form(spec, context)


@rule("tpu-accelerator", MACHINE_SPEC, source=COMPUTE_DOCS, severity=WARNING)
def tpu_accelerator(spec: Node, context: Context) -> Problems:
    """From TPU v5e on, the machine type and the topology say it all, and the accelerator fields stay unset."""
    machine = machine_of(spec, context)
    if machine and machine.tpu_chips:
        for at in (spec.at(key) for key in ("acceleratorType", "acceleratorCount") if setting(spec, key)):
            message = f"{stated(at)}, but Google sizes {machine.name} by tpuTopology alone."
            yield Problem(at, message, "Remove it.")


@rule("tpu-worker-pools", CUSTOM_JOB_SPEC, source=COMPUTE_DOCS)
def tpu_worker_pools(job: Node, context: Context) -> Problems:
    """A TPU job has one worker pool of one replica, however many hosts its topology spans."""
    if any(is_tpu(spec, context) for spec in machine_specs(job)):
        for pool in job.each("workerPoolSpecs")[1:]:
            if not is_blank(pool):
                message = f"A TPU job has a single worker pool, but workerPoolSpecs[{pool.key}] is a further one."
                yield Problem(pool, message, "Keep one worker pool with replicaCount 1, and size it by its topology.")


def _is_pod(spec: Node, context: Context) -> bool:
    machine, topology = machine_of(spec, context), spec.peek("tpuTopology")
    if not machine or not machine.tpu:
        return False
    if topology in machine.tpu_topologies:
        return prod(map(int, topology.split("x"))) > machine.tpu_chips
    return not machine.tpu_chips and (spec.peek("acceleratorCount") or 0) > _CHIPS_OF_ONE_HOST


@rule("tpu-spot", CUSTOM_JOB_SPEC, source=f"{DOCS}/training/use-spot-vms")
def tpu_spot(job: Node, context: Context) -> Problems:
    """A TPU slice of several hosts does not run on Spot."""
    if job.get("scheduling", "strategy") == "SPOT" and any(_is_pod(spec, context) for spec in machine_specs(job)):
        at = job.at("scheduling", "strategy")
        yield Problem(at, f"{stated(at)}, which TPU pods do not support.", "Use STANDARD, or a slice of one host.")


@rule("ray-tpu", RAY_SPEC, source=f"{DOCS}/open-source/ray/create-cluster")
def ray_tpu(ray: Node, context: Context) -> Problems:
    """A Ray cluster has no TPUs."""
    for spec in machine_specs(owner(ray, 2)):
        if is_tpu(spec, context):
            at = spec.at("machineType")
            yield Problem(at, f"{stated(at)}, but Ray clusters cannot use TPUs.", "Use a CPU or GPU machine.")
