"""A file of request bodies or saved descriptions, paired with its older version or with what is deployed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from twinpool.kinds.table import PERSISTENT_RESOURCE
from twinpool.model.deployed import DeployedCluster, Record
from twinpool.model.errors import InputError
from twinpool.model.findings import ERROR, Finding, either
from twinpool.model.kind import Kind
from twinpool.model.values import Body, Path, dig, format_path, present
from twinpool.schema.reading import normalize
from twinpool.schema.spec import CLUSTER
from twinpool_cli.checking.omitted_secrets import described_record
from twinpool_cli.readers.arm import arm_body, arm_example, pool_inputs, template_pools
from twinpool_cli.readers.data_plane import data_plane_pool
from twinpool_cli.readers.item import GONE, Baseline, Item, by_form, first_text
from twinpool_cli.readers.source import Candidate, Context, Source
from twinpool_cli.readers.vertex import vertex_request
from twinpool_policies.reviews.common import Options

# Create requests, schedules, finished operations and the replies to a list
_ENVELOPES = (
    *("persistentResource", "customJob", "pipelineJob", "createPipelineJobRequest", "response"),
    *("persistentResources", "customJobs", "pipelineJobs", "schedules", "value"),
)


def read(file: Candidate) -> Source | None:
    found = list(find_requests(file.document.data))
    bodies = [each for each in found if isinstance(each, Item)]
    stray = next((each for each in found if not isinstance(each, Item)), None)
    if bodies and stray:
        where = f"{file.document.name}: line {file.document.locate(stray).line}"
        raise InputError(f"{where}: {format_path(stray)} is of no kind that twinpool checks.")
    return RequestFile(file, bodies) if bodies else None


class RequestFile(Source):
    def __init__(self, file: Candidate, bodies: Sequence[Item]) -> None:
        super().__init__(file)
        self.bodies = bodies

    def items(self, context: Context) -> Iterator[Item]:
        old_bodies = context.old.bodies if context.old else ()
        for new, old in _pairs(self.bodies, old_bodies, whatever_the_name=context.surely_deployed):
            if new and old:
                version = None if context.surely_deployed else old
                yield new._replace(old=Baseline(described_record(old, new), version=version))
            elif new:
                if context.surely_deployed:
                    context.report.notes.append(f"{self.document.name}: {new.name or 'it'} has no match in --against.")
                yield new
            elif old and not (context.surely_deployed and old.read_back):  # a listing may hold more than this file
                yield _gone(old)

    def removed_items(self, options: Options) -> Iterator[Item]:
        written = [each for each in self.bodies if not each.read_back]
        return (_gone(old) for _, old in _pairs([], written, whatever_the_name=False) if old)

    def can_follow(self, old: Source) -> bool:
        return not {each.kind for each in self.bodies}.isdisjoint(each.kind for each in old.bodies)

    def persistent_resources(self, options: Options) -> dict[str, Body]:
        return {name: normalize(PERSISTENT_RESOURCE.shape, body) for name, body in self.adoptable().items()}

    def baselines(self, specs: Body, options: Options) -> dict[str, Baseline]:
        """Pairs each cluster with the description that it names, or the only one with the only one."""
        described, found = self.persistent_resources(options), {}
        for name, given in specs.items():
            vertex = normalize(CLUSTER, given).get("vertex")
            stated = first_text(dig(vertex, "importId"), dig(vertex, "persistentResourceId"), name).rpartition("/")[2]
            if len(described) == len(specs) == 1:
                stated = next(iter(described))
            if stated in described:
                found[name] = Baseline(children=DeployedCluster(Record.of(described[stated])))
        if not found:
            raise InputError(
                f"--against describes no persistent resource that {either(specs)} names as vertex.importId."
            )
        return found


def find_requests(value: Any, at: Path = (), stated_id: Body | None = None) -> Iterator[Item | Path]:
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


def _scheduled(found: Item | Path) -> Item | Path:
    """A schedule names its runs itself. The ID is beside the job in the file, so the fault is shown at the job."""
    if not isinstance(found, Item) or not found.new.get("pipelineJobId"):
        return found
    message = "A schedule's request must not carry a pipelineJobId."
    return found._replace(faults=[Finding("resource-id", ERROR, (), message, "Remove it.")])


def _gone(old: Item) -> Item:
    return Item(old.kind, old.name, GONE, (), old=Baseline(described_record(old)))


def _pairs(
    new: Sequence[Item], old: Sequence[Item], *, whatever_the_name: bool
) -> Iterator[tuple[Item | None, Item | None]]:
    """By name, and in order among those of one name. The only one of a kind on each side needs no name."""

    def key(item: Item) -> tuple[Kind | None, str]:
        return item.kind, "" if item.kind in lone else item.name.lower()

    lone = set()
    for kind in {item.kind for item in new}:
        sides = [[item.name for item in side if item.kind is kind] for side in (new, old)]
        if all(len(names) == 1 for names in sides) and (whatever_the_name or [""] in sides):
            lone.add(kind)
    left: dict[tuple[Kind | None, str], list[Item]] = {}
    for item in reversed(old):
        left.setdefault(key(item), []).append(item)
    for item in new:
        matches = left.get(key(item))
        yield item, matches.pop() if matches else None
    yield from ((None, item) for unmatched in reversed(left.values()) for item in unmatched)
