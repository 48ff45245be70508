"""OS upgrades."""

from __future__ import annotations

from twinpool.model.findings import WARNING
from twinpool.model.node import Node
from twinpool.schema.batch import AUTOMATIC_OS_UPGRADE, ROLLING_UPGRADE
from twinpool_policies.rule import Context, Problem, check, declare, rule
from twinpool_policies.rules.batch.common import API, DOCS, VM, duration, system_of
from twinpool_policies.rules.constraints import Problems, stated, within

_ROLLING_SPEC = f"{API} RollingUpgradePolicy"
_UPGRADE_DOCS = f"{DOCS}/batch-upgrade-policy"


@rule("batch-rolling-upgrade", ROLLING_UPGRADE, source=_ROLLING_SPEC)
def batch_rolling_upgrade(policy: Node, context: Context) -> Problems:
    """The percentages are in range, a batch is no larger than the unhealthy share, and the pause is a duration."""
    batch, unhealthy = policy.at("maxBatchInstancePercent"), policy.at("maxUnhealthyInstancePercent")
    yield from within(batch, 5, 100)
    yield from within(unhealthy, 5, 100)
    yield from within(policy.at("maxUnhealthyUpgradedInstancePercent"), 0, 100)
    yield from duration(policy.at("pauseTimeBetweenBatches"))
    if batch.get() and unhealthy.get() and batch.value > unhealthy.value:
        message = f"{stated(batch)}, above the maxUnhealthyInstancePercent of {unhealthy.value}."
        yield Problem(batch, message, f"Use {unhealthy.value} or less.")


@rule("batch-cross-zone", ROLLING_UPGRADE, source=_ROLLING_SPEC)
def batch_cross_zone(policy: Node, context: Context) -> Problems:
    """`enableCrossZoneUpgrade` is set, even to false, only with zonal placement."""
    at = policy.at("enableCrossZoneUpgrade")
    if at.get() is not None and policy.root.get(*VM, "nodePlacementConfiguration", "policy") != "Zonal":
        message = f"{stated(at)}, but the policy of nodePlacementConfiguration is not Zonal."
        yield Problem(at, message, "Remove it, or use Zonal.")


AUTOMATIC = declare(
    "batch-os-upgrade",
    "Automatic OS upgrades need the image version `latest` and, on Windows, no automatic updates. "
    "Upgrades that interrupt tasks only warn.",
    source=_UPGRADE_DOCS,
)


@check(AUTOMATIC, AUTOMATIC_OS_UPGRADE)
def follows_latest(policy: Node, context: Context) -> Problems:
    at = policy.root.at(*VM, "imageReference", "version")
    if policy.get("enableAutomaticOSUpgrade") and (at.get() or "latest").lower() != "latest":
        yield Problem(at, f"{stated(at)}, but enableAutomaticOSUpgrade needs the latest.", "Use latest.")


@check(AUTOMATIC, AUTOMATIC_OS_UPGRADE)
def no_windows_update(policy: Node, context: Context) -> Problems:
    at = policy.root.at(*VM, "windowsConfiguration", "enableAutomaticUpdates")
    if policy.get("enableAutomaticOSUpgrade") and system_of(policy) == "windows" and at.get(default=True):
        message = "enableAutomaticUpdates, which is on by default, conflicts with enableAutomaticOSUpgrade."
        yield Problem(at, message, "Set it to false.")


@check(AUTOMATIC, AUTOMATIC_OS_UPGRADE)
def waits_for_tasks(policy: Node, context: Context) -> Problems:
    if policy.get("enableAutomaticOSUpgrade") and not policy.get("osRollingUpgradeDeferral"):
        message = "Without osRollingUpgradeDeferral, an automatic upgrade interrupts running tasks."
        yield Problem(policy.at("osRollingUpgradeDeferral"), message, "Set it to true.", WARNING)
