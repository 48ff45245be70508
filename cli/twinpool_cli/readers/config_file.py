"""A stack's config as clusters to judge."""

from __future__ import annotations

from collections.abc import Iterator

from twinpool.guard.wording import ON_FOUNDATION, ON_ITS_CLUSTERS
from twinpool.model.deployed import Record
from twinpool.model.findings import WARNING, Finding
from twinpool.model.values import Body, Path, dig, show
from twinpool.schema import reading
from twinpool.schema.spec import CLUSTER, FOUNDATION
from twinpool.stack.project import needs_account, stack_name
from twinpool_cli.checking.baselines import cluster_items, configured_baselines
from twinpool_cli.checking.program import foundation_batch, wanted_account
from twinpool_cli.checking.report import Site
from twinpool_cli.checking.yaml_numbers import respelt
from twinpool_cli.readers.item import Baseline, Item
from twinpool_cli.readers.source import Candidate, Context, Source
from twinpool_cli.readers.stack_config import has_clusters, read_stack
from twinpool_policies.reviews.common import Options, reading_findings, settle
from twinpool_policies.reviews.foundation import review_foundation
from twinpool_policies.reviews.stack_config import foundation_findings, foundation_tokens, name_findings


def read(file: Candidate) -> Source | None:
    is_named = stack_name(file.path.name) or (file.stack and dig(file.document.data, "config"))
    return ConfigFile(file) if has_clusters(file.document.data) or (is_named and file.project_file()) else None


class ConfigFile(Source):
    def __init__(self, file: Candidate) -> None:
        super().__init__(file)
        self.config = read_stack(file.document, file.stack or stack_name(file.path.name), file.project_file())
        self.configured_stack, self.is_idle = self.config.name, not self.config.clusters.value

    def site(self, item: Item) -> Site:
        return Site(self.config.clusters.document, item.name, item.at)

    def prepare(self, context: Context) -> Context:
        config, report = self.config, context.report
        stack = config.name
        if stack is None and context.old:
            stack = context.old.deployed_stack
        if self.is_idle:
            report.notes.append(f"{self.document.name} has no clusters.")
        if config.owner not in (None, config.project):
            message = f"The project here is {show(config.owner)}, so its program would not see this key."
            misplaced = Finding("unknown-field", WARNING, (), message, f"Name it {config.owner}:clusters.")
            report.add(Site(config.clusters.document, "clusters", config.clusters.at), [misplaced])
        if config.foundation:
            findings = reading_findings(reading.read(FOUNDATION, config.foundation.value), context.options)
            site = Site(config.foundation.document, "foundation", config.foundation.at)
            report.add(site, settle(findings, {site.resource}, None, context.options))
        for finding in name_findings(config.clusters.value, config.google):
            report.add(Site(config.clusters.document, str(finding.path[0]), config.clusters.at), [finding])
        if config.keys is not None:
            asked = config.foundation.value if config.foundation else None
            cause = config.foundation or config.clusters
            findings = foundation_findings(config.clusters.value, asked, config.keys)
            report.add(
                Site(cause.document, "foundation", cause.at, tuple if config.foundation else lambda _: ()), findings
            )
        context = context._replace(options=context.options._replace(project=config.project, stack=stack))
        self._add_account_move(context)
        return context

    def _add_account_move(self, context: Context) -> None:
        config, specs = self.config, self.config.clusters.value
        record = context.old.account() if context.old else None
        if record is None or (wanted := wanted_account(config)) is None:
            return
        tokens = foundation_tokens(specs, config.foundation and config.foundation.value)
        remedy = ON_ITS_CLUSTERS if any(map(needs_account, specs.values())) else ON_FOUNDATION
        review = review_foundation("foundation", record, wanted, tokens, remedy, context.options)
        [ruling] = review.verdict.rulings
        cause = config.foundation or config.clusters
        site = Site(cause.document, "foundation", cause.at)
        only_location = [change.path for change in ruling.comparison.changes] == [("location",)]
        if only_location and config.azure_location and "location" not in foundation_batch(config):
            site = Site(config.azure_location.document, "foundation", config.azure_location.at, lambda _: ())
        context.report.add(site, review.findings)
        inner = site._replace(origin=lambda path: site.origin(("batch", *path)))
        context.report.add_changes(inner, review.verdict, ruling, review.token)

    def account(self) -> Record | None:
        wanted = wanted_account(self.config)
        return None if wanted is None else Record.of(wanted | {"ownGroup": "resourceGroupName" not in wanted})

    def items(self, context: Context) -> Iterator[Item]:
        specs = self.config.clusters.value
        baselines = context.old.baselines(specs, context.options) if context.old else {}
        for item in cluster_items(self.config, baselines, context.old.account() if context.old else None):
            given = specs.get(item.name)
            inherited: dict[Path, Site] = {
                ("vertex", field): Site(entry.document, item.name, entry.at, lambda _: ())
                for field, entry in self.config.google_keys.items()
                if dig(given, "vertex", field) is None
            }
            yield item._replace(faults=list(respelt(self.site(item), CLUSTER, given)), inherited=inherited)

    def removed_items(self, options: Options) -> Iterator[Item]:
        emptied = self.config._replace(clusters=self.config.clusters._replace(value={}))
        return cluster_items(emptied, self.baselines({}, options))

    def can_follow(self, old: Source) -> bool:
        return not old.is_preview

    def baselines(self, specs: Body, options: Options) -> dict[str, Baseline]:
        return configured_baselines(self.config, options)
