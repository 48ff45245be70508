"""Finds the request bodies in a file, through the lists and envelopes that hold them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from twinpool.model.findings import ERROR, Finding
from twinpool.model.values import Body, Path, present
from twinpool_cli.readers.arm import arm_body, arm_example, pool_inputs, template_pools
from twinpool_cli.readers.data_plane import data_plane_pool
from twinpool_cli.readers.request import Request, by_form
from twinpool_cli.readers.vertex import vertex_request

# Create requests, schedules, finished operations and the replies to a list
_ENVELOPES = (
    *("persistentResource", "customJob", "pipelineJob", "createPipelineJobRequest", "response"),
    *("persistentResources", "customJobs", "pipelineJobs", "schedules", "value"),
)


def find_requests(value: Any, at: Path = (), stated_id: Body | None = None) -> Iterator[Request | Path]:
    """Each request, and the path of each list item that is of no known kind."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from list(find_requests(item, (*at, index))) or [(*at, index)]
        return
    if not isinstance(value, dict):
        return
    fields = by_form(value)
    if "resources" in fields:
        yield from template_pools(value, at)
        return
    for key in _ENVELOPES:
        if key.lower() in fields:
            ids = present(persistentResourceId=fields.get("persistentresourceid"))
            ids |= present(pipelineJobId=fields.get("pipelinejobid"))
            if found := list(find_requests(fields[key.lower()], (*at, key), ids)):
                yield from map(_scheduled, found) if key == "createPipelineJobRequest" else found
                return
    request = (
        vertex_request(value, at, stated_id or {})
        or arm_body(value, at)
        or arm_example(value, at)
        or data_plane_pool(value, at)
        or pool_inputs(value, at)
    )
    if request:
        yield request
    elif "template" in (deployment := by_form(fields.get("properties"))):
        yield from template_pools(deployment["template"], (*at, "properties", "template"))


def _scheduled(found: Request | Path) -> Request | Path:
    """A schedule names its runs itself. The ID is beside the job in the file, so the fault is shown at the job."""
    if not isinstance(found, Request) or not found.given.get("pipelineJobId"):
        return found
    message = "A schedule's request must not carry a pipelineJobId."
    return found._replace(faults=[Finding("resource-id", ERROR, (), message, "Remove it.")])
