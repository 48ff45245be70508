"""What is decided about a Foundation's Batch account, before any of its resources is touched."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from twinpool.guard.comparison import Target, compare
from twinpool.guard.verdict import Approval, Evidence, judge
from twinpool.guard.wording import Remedy, cluster_findings
from twinpool.kinds.table import BATCH_ACCOUNT
from twinpool.model.deployed import Record
from twinpool.model.findings import ERROR, Finding
from twinpool.model.values import Body, reveal
from twinpool_policies.reviews.common import Options, Review

ACCOUNT = Target(BATCH_ACCOUNT, "account")


def review_foundation(
    name: str, deployed: Record, wanted: Body, tokens: Sequence[Any], remedy: Remedy, options: Options
) -> Review:
    """`wanted` holds the location, and the names that are stated."""
    found = compare(ACCOUNT, deployed, lambda old: wanted, options.settings.catalog)
    found = found._replace(wanted={})  # its replacement is always created first
    verdict = judge([found], Approval(options.stack, name, tokens), Evidence(options.from_file))
    findings = list(cluster_findings(verdict, {}, lambda target, path: ("batch", *path), remedy))
    group, own = reveal(wanted.get("resourceGroupName")), deployed.current.get("resourceGroupName")
    if deployed.current.get("ownGroup") and isinstance(group, str) and group.lower() == str(own).lower():
        message = f"The resource group {own} is this Foundation's own. To name it would delete it, with the account."
        findings.append(Finding("cluster-spec", ERROR, ("batch", "resourceGroupName"), message, "Remove this line."))
    return Review(findings, verdict)
