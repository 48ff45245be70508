"""The results of a run, each at its place in the user's own file."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from twinpool.model.changes import Change
from twinpool.model.findings import ERROR, Finding
from twinpool.model.kind import Cloud
from twinpool.model.values import Path, format_path, printable
from twinpool.text.documents import Document

if TYPE_CHECKING:
    from twinpool.catalog.cost import Monthly


class Site(NamedTuple):
    """One resource in one file."""

    document: Document
    resource: str
    at: Path
    origin: Callable[[Path], Path] = tuple  # from a path that a review gives to the path under `at`

    def locate(self, path: Path) -> tuple[int, Path]:
        return self.document.locate((*self.at, *self.origin(path)))


class PlacedFinding(NamedTuple):
    rule: str
    severity: str
    file: str
    line: int
    resource: str
    path: str
    message: str
    fix: str


class PlacedChange(NamedTuple):
    file: str
    line: int
    resource: str
    cloud: str
    path: str
    field: str  # in the cloud's own request
    old: Any
    new: Any
    kind: str
    destructive: bool
    undecided: bool
    token: str | None


class CostChange(NamedTuple):
    file: str
    resource: str
    before: Monthly
    after: Monthly


class Report:
    def __init__(self) -> None:
        self.findings: list[PlacedFinding] = []
        self.changes: list[PlacedChange] = []
        self.costs: list[CostChange] = []
        self.notes: list[str] = []
        self.documents: dict[str, Document] = {}  # those with findings, by name
        self.compared = False
        self.files = self.resources = 0

    @property
    def errors(self) -> int:
        return sum(finding.severity == ERROR for finding in self.findings)

    def add(self, site: Site, findings: Iterable[Finding]) -> None:
        placed, file = [], site.document.name
        for rule, severity, path, message, fix in findings:
            line, spelled = site.locate(path)
            placed.append(PlacedFinding(rule, severity, file, line, site.resource, format_path(spelled), message, fix))
            self.documents[file] = site.document
        self.findings += sorted(placed, key=lambda finding: finding.line)

    def add_changes(
        self, site: Site, cloud: Cloud, changes: Iterable[Change], token: str | None, pool: str = ""
    ) -> None:
        """`pool` names the Batch pool of a cluster."""
        for change in changes:
            line, spelled = site.locate(change.path)
            field = format_path((pool, *change.key) if pool else change.key)
            where = (site.document.name, line, site.resource, cloud.value, format_path(spelled), field)
            values = (
                printable(change.old),
                printable(change.new),
                change.effect.value,
                change.destructive,
                change.undecided,
            )
            self.changes.append(PlacedChange(*where, *values, token if change.destructive else None))

    def add_cost(self, site: Site, before: Monthly, after: Monthly, *, changed: bool) -> None:
        """Where a price is missing, equal sums do not show that a changed resource costs the same."""
        if before != after or (changed and not after.peak.complete):
            self.costs.append(CostChange(site.document.name, site.resource, before, after))

    def summary(self) -> str:
        found = f"{counted(self.errors, 'error')} and {counted(len(self.findings) - self.errors, 'warning')}"
        changes = f" {counted(len(self.changes), 'change')}." if self.compared else ""
        return f"{found} in {counted(self.resources, 'resource')} from {counted(self.files, 'file')}.{changes}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
