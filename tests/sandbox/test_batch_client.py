"""The Batch server, as Microsoft's own client sees it."""

import time

import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import HttpResponseError, ResourceNotFoundError
from azure.core.pipeline.policies import SansIOHTTPPolicy
from azure.mgmt.batch import BatchManagementClient, models

from twinpool_sandbox.batch import countdown

POOL = ("group", "account", "workers")


class DummyCredential:
    def get_token(self, *scopes, **options):
        return AccessToken("dummy", 2**31)


@pytest.fixture
def batch(served, polls_only):
    # The client's own authentication policy refuses plain HTTP.
    options = {"base_url": served.url, "authentication_policy": SansIOHTTPPolicy(), "use_env_settings": False}
    with BatchManagementClient(DummyCredential(), "subscription", **options) as client:
        yield client


def pool(nodes=2, password="hunter2", **changes):
    machine = models.VirtualMachineConfiguration(
        image_reference=models.ImageReference(offer="ubuntu-hpc"), node_agent_sku_id="batch.node.ubuntu 22.04"
    )
    fields = {
        "vm_size": "Standard_D4s_v5",
        "deployment_configuration": models.DeploymentConfiguration(virtual_machine_configuration=machine),
        "scale_settings": models.ScaleSettings(fixed_scale=models.FixedScaleSettings(target_dedicated_nodes=nodes)),
        "user_accounts": [models.UserAccount(name="admin", password=password)],
    }
    return models.Pool(**fields | changes)


def test_a_pool_gets_defaults_hides_secrets_and_resizes_over_polls(served, batch):
    created = batch.pool.create(*POOL, pool())
    assert (created.vm_size, created.task_slots_per_node) == ("STANDARD_D4S_V5", 1)
    assert created.task_scheduling_policy.node_fill_type == "Spread"
    assert created.user_accounts[0].password is None
    assert b"hunter2" not in b"".join(path.read_bytes() for path in served.directory.glob("cloud.db*"))
    seen = [(each.allocation_state, each.current_dedicated_nodes) for each in (batch.pool.get(*POOL) for _ in range(3))]
    assert seen == [("Resizing", 0), ("Resizing", 0), ("Steady", 2)]


@pytest.mark.parametrize(
    ("changed", "path"),
    [
        (pool(vm_size="Standard_D8s_v5"), "properties.vmSize"),
        (pool(vm_size="Standard_D8s_v5", nodes=0), "properties.vmSize"),
        (pool(task_slots_per_node=2), "properties.taskSlotsPerNode"),
        (pool(password="another"), "properties.userAccounts"),
    ],
)
def test_some_properties_change_only_in_an_empty_pool(served, batch, changed, path):
    batch.pool.create(*POOL, pool())
    served.cloud.settle()
    with pytest.raises(HttpResponseError) as refusal:
        batch.pool.create(*POOL, changed)
    assert refusal.value.error.code == "PropertyCannotBeUpdated"
    assert refusal.value.error.details[-1].message == path
    batch.pool.create(*POOL, pool(nodes=0))
    with pytest.raises(HttpResponseError):
        batch.pool.create(*POOL, changed)
    served.cloud.settle()
    assert batch.pool.create(*POOL, changed).vm_size == changed.vm_size.upper()


def test_patch_keeps_what_put_resets(batch):
    first = batch.pool.create(*POOL, pool(metadata=[models.MetadataItem(name="a", value="b")]))
    patched = batch.pool.update(*POOL, models.Pool(start_task=models.StartTask(command_line="true")))
    assert (patched.metadata[0].name, patched.start_task.command_line) == ("a", "true")
    with pytest.raises(HttpResponseError, match="ConditionNotMet"):
        batch.pool.create(*POOL, pool(), if_match=first.etag)
    replaced = batch.pool.create(*POOL, pool(vm_size="standard_d4s_v5"), if_match=patched.etag)
    assert (replaced.metadata, replaced.start_task) == (None, None)
    assert batch.pool.stop_resize(*POOL).scale_settings.fixed_scale.target_dedicated_nodes == 0


def test_pools_are_listed_across_pages_and_deleted_asynchronously(served, batch):
    for name in ("a", "b", "workers"):
        batch.pool.create("group", "account", name, pool())
    served.cloud.inject("page_size", size=2)
    assert [each.name for each in batch.pool.list_by_batch_account("group", "account")] == ["a", "b", "workers"]
    batch.pool.begin_delete(*POOL, polling=False)
    assert served.cloud.pools()["workers"]["properties"]["provisioningState"] == "Deleting"
    with pytest.raises(HttpResponseError, match="PoolBeingDeleted"):
        batch.pool.create(*POOL, pool())
    batch.pool.begin_delete(*POOL).result()
    with pytest.raises(ResourceNotFoundError):
        batch.pool.get(*POOL)


def test_an_account_takes_its_pools_with_it(served, batch):
    parameters = models.BatchAccountCreateParameters(location="eastus")
    account = batch.batch_account.begin_create("group", "account", parameters).result()
    assert account.account_endpoint == "account.eastus.batch.azure.com"
    batch.pool.create(*POOL, pool())
    batch.batch_account.begin_delete("group", "account").result()
    assert not served.cloud.pools()


def test_a_scripted_status_has_arms_error_shape(served, batch):
    served.cloud.inject("status", code=403, path="Microsoft.Batch")
    with pytest.raises(HttpResponseError) as refusal:
        batch.pool.create(*POOL, pool())
    assert refusal.value.error.code == "AuthorizationFailed"


AUTOSCALE = models.ScaleSettings(auto_scale=models.AutoScaleSettings(formula="$TargetDedicatedNodes = 2;"))


@pytest.mark.parametrize("rescaled", [pool(nodes=3), pool(scale_settings=AUTOSCALE)])
def test_a_pool_is_rescaled_only_when_steady(served, batch, rescaled):
    batch.pool.create(*POOL, pool(nodes=1))
    with pytest.raises(HttpResponseError) as refusal:
        batch.pool.create(*POOL, rescaled)
    assert refusal.value.status_code == 409
    assert batch.pool.create(*POOL, pool(nodes=1, metadata=[models.MetadataItem(name="a", value="b")])).metadata
    served.cloud.settle()
    assert batch.pool.get(*POOL).etag != batch.pool.create(*POOL, rescaled).etag


def test_a_resize_ends_without_polls(served, batch, monkeypatch):
    monkeypatch.setattr(countdown, "SECONDS", 0.05)
    batch.pool.create(*POOL, pool())
    time.sleep(0.06)
    assert batch.pool.create(*POOL, pool(nodes=3)).current_dedicated_nodes == 2
    time.sleep(0.06)
    assert served.cloud.pools()["workers"]["properties"]["currentDedicatedNodes"] == 3


def test_a_slow_resize_lasts_until_faults_are_cleared(served, batch):
    served.cloud.inject("slow_resize")
    batch.pool.create(*POOL, pool())
    served.cloud.settle()
    assert {batch.pool.get(*POOL).allocation_state for _ in range(4)} == {"Resizing"}
    served.cloud.clear_faults()
    served.cloud.settle()
    assert batch.pool.get(*POOL).current_dedicated_nodes == 2


def test_a_failed_resize_is_steady_and_its_error_lasts_until_the_next(served, batch):
    served.cloud.inject("resize_error", status="AccountCoreQuotaReached")
    batch.pool.create(*POOL, pool())
    served.cloud.settle()
    failed = batch.pool.get(*POOL)
    assert (failed.allocation_state, failed.current_dedicated_nodes) == ("Steady", 0)
    assert [error.code for error in failed.resize_operation_status.errors] == ["AccountCoreQuotaReached"]
    assert batch.pool.create(*POOL, pool(nodes=1)).resize_operation_status.errors is None


def test_a_resource_group_takes_its_accounts_and_pools_with_it(served, batch, http):
    batch.batch_account.begin_create("group", "account", models.BatchAccountCreateParameters(location="eastus")).wait()
    batch.pool.create(*POOL, pool())
    batch.pool.create("group", "implied", "other", pool())
    batch.pool.create("group2", "account", "spared", pool())
    assert http("DELETE", "/subscriptions/subscription/resourcegroups/GROUP?api-version=2022-09-01").status_code == 200
    assert (list(served.cloud.pools()), served.cloud.accounts()) == (["spared"], {})
