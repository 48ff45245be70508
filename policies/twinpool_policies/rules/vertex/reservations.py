"""Compute Engine reservations."""

from __future__ import annotations

from twinpool.model.findings import WARNING
from twinpool.model.node import Node
from twinpool.schema.vertex import CUSTOM_JOB_SPEC, RESERVATION_AFFINITY, RESOURCE_POOL, WORKER_POOL_SPEC
from twinpool_policies.rule import Context, Problem, check, declare, rule
from twinpool_policies.rules.constraints import Problems, matching, stated
from twinpool_policies.rules.vertex.common import (
    COMPUTE_DOCS,
    DOCS,
    accelerator_of,
    address_of,
    machine_specs,
    parse_name,
)

_SOURCE = f"{DOCS}/training/use-reservations"
_TYPE = ("reservationAffinity", "reservationAffinityType")
_RESERVING = ("ANY_RESERVATION", "SPECIFIC_RESERVATION")
_KEY = "compute.googleapis.com/reservation-name"
_NAME = r"projects/[^/]+/zones/[^/]+/reservations/[^/]+(/reservationBlocks/[^/]+(/reservationSubBlocks/[^/]+)?)?"
_NAME_FORM = "projects/PROJECT/zones/ZONE/reservations/NAME"


@rule("pool-reservation", RESOURCE_POOL, source=_SOURCE)
def pool_reservation(pool: Node, context: Context) -> Problems:
    """A pool has no reservation affinity."""
    if kind := pool.get("machineSpec", *_TYPE):
        yield Problem(
            pool.at("machineSpec", "reservationAffinity"),
            f"reservationAffinity is {kind}, but persistent resources do not support reservations.",
            "Remove reservationAffinity, or run the work as an on-demand job.",
            None if kind in _RESERVING else WARNING,
        )


SPECIFIC = declare(
    "reservation-name", "A specific reservation, and no other kind, has the key and a full name.", source=_SOURCE
)


@check(SPECIFIC, RESERVATION_AFFINITY)
def reservation_name(affinity: Node, context: Context) -> Problems:
    kind = affinity.get("reservationAffinityType")
    if kind == "SPECIFIC_RESERVATION":
        key = affinity.at("key")
        if not affinity.has("key") or key.peek() not in (None, _KEY):
            yield Problem(key, f"{stated(key)}, which does not select a reservation.", f"Set it to {_KEY}.")
        if not affinity.has("values"):
            message = "values is unset, but a specific reservation needs its name."
            yield Problem(affinity.at("values"), message, f"Give {_NAME_FORM}.")
        for name in affinity.each("values"):
            yield from matching(name, _NAME, "the full name of a reservation", _NAME_FORM)
    elif kind:
        for at in (affinity.at(key) for key in ("key", "values") if affinity.peek(key)):
            yield Problem(at, f"{stated(at)}, but {kind} takes none.", "Remove it, or use SPECIFIC_RESERVATION.")


@check(SPECIFIC, RESERVATION_AFFINITY)
def reservation_zone(affinity: Node, context: Context) -> Problems:
    region = address_of(affinity.root).location
    for name in affinity.each("values"):
        zone = parse_name(name.peek()).location
        if region and zone and zone.rpartition("-")[0] != region:
            message = f"The reservation is in {zone}, outside the region {region}."
            yield Problem(name, message, f"Use a reservation in a zone of {region}.", WARNING)


@rule("job-reservation", CUSTOM_JOB_SPEC, source=_SOURCE)
def job_reservation(job: Node, context: Context) -> Problems:
    """A job with a reservation runs neither on a persistent resource nor with flex start. Spot only warns."""
    strategy = job.peek("scheduling", "strategy")
    for spec in machine_specs(job):
        kind, at = spec.peek(*_TYPE), spec.at("reservationAffinity")
        if kind not in _RESERVING:
            continue
        if job.has("persistentResourceId"):
            message = f"reservationAffinity is {kind}, which a job with a persistentResourceId cannot use."
            yield Problem(at, message, "Remove one of the two.")
        elif strategy in ("FLEX_START", "SPOT"):
            message = f"reservationAffinity is {kind}, but the strategy {strategy} does not draw on reservations."
            yield Problem(at, message, "Remove it, or use STANDARD.", WARNING if strategy == "SPOT" else None)


REQUIRED = declare(
    "reservation-required",
    "An accelerator that comes only from reservations has one. A pool cannot, which only warns.",
    source=COMPUTE_DOCS,
)


@check(REQUIRED, WORKER_POOL_SPEC)
def job_needs_reservation(pool: Node, context: Context) -> Problems:
    spec = pool.at("machineSpec")
    accelerator = accelerator_of(spec, context)
    if accelerator and accelerator.needs_reservation and spec.get(*_TYPE) not in _RESERVING:
        message = f"{accelerator.name} comes only from a reservation, but reservationAffinity selects none."
        yield Problem(spec.at("reservationAffinity"), message, "Use SPECIFIC_RESERVATION or ANY_RESERVATION.")


@check(REQUIRED, RESOURCE_POOL)
def pool_needs_reservation(pool: Node, context: Context) -> Problems:
    spec = pool.at("machineSpec")
    accelerator = accelerator_of(spec, context)
    if accelerator and accelerator.needs_reservation:
        message = f"{accelerator.name} comes only from a reservation, and pools take no reservationAffinity."
        yield Problem(spec.at("machineType"), message, "Run on-demand jobs with a reservation instead.", WARNING)
