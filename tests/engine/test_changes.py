"""Each promise about changes and approvals, through the real engine."""

import pytest

from tests.support.specs import NO_BATCH, RAY, cluster, pool, workload
from tests.support.stack import PACK, token_in
from twinpool.model import pulumi_types

BIGGER = "n1-standard-16"


def methods(stack, since):
    return [method for method, _ in stack.writes()[since:]]


def machines(stack):
    return [each["resourcePools"][0]["machineSpec"]["machineType"] for each in stack.cloud.clusters().values()]


def test_a_destructive_change_is_refused_by_every_route_until_its_own_token_is_given(stack):
    stack.configure(research=cluster())
    stack.up()
    stack.configure(research=cluster(BIGGER))

    output = stack.refused()
    token = token_in(output)
    assert '"n1-standard-8" -> "n1-standard-16"' in output and "jobs would be cancelled" in output
    assert token_in(stack.refused(*PACK)) == token
    for kind in (pulumi_types.PERSISTENT_RESOURCE, pulumi_types.BATCH_POOL):
        assert token_in(stack.refused("--target", stack.urn(kind))) == token
    assert token_in(stack.refused("--replace", stack.urn(pulumi_types.PERSISTENT_RESOURCE))) == token

    stack.configure(research=cluster("n1-standard-32", approveReplace=token))
    assert "approves another change" in stack.refused()

    stack.configure(research=cluster(BIGGER, approveReplace=token))
    earlier = len(stack.writes())
    stack.up(*PACK)
    assert methods(stack, earlier) == ["POST", "PUT", "DELETE", "DELETE"]
    assert machines(stack) == [BIGGER]
    stack.assert_in_agreement()

    stack.configure(research=cluster(BIGGER))
    stack.assert_settled(*PACK)


def test_live_changes_stay_in_place_and_a_second_up_does_nothing(stack):
    def spec(image, nodes, **batch):
        job = workload()
        job["workerPoolSpecs"][0]["containerSpec"] = {"imageUri": image}
        scale = {"fixedScale": {"targetDedicatedNodes": nodes}}
        return cluster(workloads={"train": job}, batch={"scaleSettings": scale, **batch})

    stack.configure(research=spec("example/trainer:1", 2))
    stack.up()
    [name], earlier = stack.cloud.pools(), len(stack.writes())
    stack.configure(research=spec("example/trainer:2", 0, startTask={"commandLine": "true"}))
    stack.up(*PACK)
    stack.cloud.settle()
    # Now that it is empty, its size changes in place too.
    stack.configure(research=spec("example/trainer:2", 1, vmSize="Standard_D16s_v5"))
    stack.up(*PACK)
    assert methods(stack, earlier) == ["PUT", "PUT"]
    assert stack.cloud.pools()[name]["properties"]["vmSize"] == "STANDARD_D16S_V5"
    stack.assert_settled("--refresh")


def test_replace_with_unchanged_inputs_needs_no_token(stack):
    stack.configure(research=cluster(), fixed=cluster(vertex={"persistentResourceId": "fixed"}, batch=NO_BATCH))
    stack.up()
    before = {name: each["createTime"] for name, each in stack.cloud.clusters().items()}, set(stack.cloud.pools())
    urns = [
        entry["urn"]
        for entry in stack.resources()
        if entry["type"] in (pulumi_types.PERSISTENT_RESOURCE, pulumi_types.BATCH_POOL)
    ]
    stack.up(*PACK, *(word for urn in urns for word in ("--replace", urn)))
    clusters = stack.cloud.clusters()
    assert set(clusters) & set(before[0]) == {"fixed"} and len(clusters) == 2
    assert [path for method, path in stack.writes() if method == "DELETE" and path.endswith("/fixed")]
    assert set(stack.cloud.pools()).isdisjoint(before[1])
    stack.assert_in_agreement()
    stack.assert_settled()


def test_fixed_names_are_deleted_first_and_the_message_says_so(stack):
    def spec(machine, **more):
        return cluster(machine, vertex={"persistentResourceId": "mine"}, pools=pool(batch={"poolName": "mine"}), **more)

    stack.configure(research=spec("n1-standard-8"))
    stack.up()
    stack.configure(research=spec(BIGGER))
    output = stack.refused()
    assert "mine (2 x n1-standard-8)" in output and "name is fixed, so it is deleted first" in output
    stack.configure(research=spec(BIGGER, approveReplace=token_in(output)))
    earlier = len(stack.writes())
    stack.up()
    assert methods(stack, earlier) == ["DELETE", "POST", "DELETE", "PUT"]
    assert machines(stack) == [BIGGER] and list(stack.cloud.pools()) == ["mine"]
    stack.assert_in_agreement()


def test_an_unknown_value_is_a_warning_at_preview_and_is_judged_during_up(stack):
    stack.configure(research=cluster())
    stack.up()
    stack.program("""
        import pulumi_gcp as gcp
        later = gcp.serviceaccount.Account("later", account_id="decided-later").id.apply(lambda _: "n1-standard-16")
        Cluster("research", pools={"main": {"machine_type": later, "replica_count": 2}},
                batch={"resource_group_name": "ml", "account_name": "training"})
    """)
    output = stack.preview(*PACK)
    assert "[replace-unknown] pools.main.machineType" in output and "to replace" not in output
    assert "approveReplace: " in stack.refused(*PACK)


def test_refreshed_drift_is_what_a_change_is_compared_with(stack):
    empty = {"scaleSettings": {"fixedScale": {"targetDedicatedNodes": 0}}}
    stack.configure(research=cluster(batch=empty))
    stack.up()
    [cluster_id], [pool_name] = stack.cloud.clusters(), stack.cloud.pools()
    stack.cloud.edit_cluster(cluster_id, lambda body: body["resourcePools"][0].update(replicaCount="5"))
    stack.cloud.edit_pool(
        pool_name, lambda body: body["properties"]["scaleSettings"]["fixedScale"].update(targetDedicatedNodes=3)
    )
    unsaved = token_in(stack.preview("--refresh", fails=True))
    stack.refresh()
    output = stack.refused()
    assert "resourcePools.main.replicaCount: 5 -> 2" in output and token_in(output) == unsaved
    # The pool was deployed empty, but has nodes now.
    stack.configure(research=cluster(pools=pool(replicaCount=5), batch=empty | {"taskSlotsPerNode": 2}))
    output = stack.refused(*PACK)
    assert "batch:main: taskSlotsPerNode: 1 -> 2" in output and "vertex:" not in output


def test_a_cluster_is_followed_through_a_rename_of_its_parent(stack):
    def program(name, machine, aliases="[]"):
        stack.program(f"""
            team = pulumi.ComponentResource("acme:index:Team", "{name}", None, ResourceOptions(aliases={aliases}))
            Cluster("{name}-gpus", pools={{"main": {{"machine_type": "{machine}"}}}},
                    batch={{"resource_group_name": "ml", "account_name": "training"}}, opts=ResourceOptions(parent=team))
        """)

    program("vision", "n1-standard-8")
    stack.up()
    earlier = len(stack.writes())
    program("speech", BIGGER, '[pulumi.Alias(name="vision")]')
    assert "[mandatory]  replace-approval" in stack.preview(*PACK, fails=True)
    assert "batch:main: vmSize" in stack.refused()
    program("speech", "n1-standard-8", '[pulumi.Alias(name="vision")]')
    stack.up(*PACK)
    assert methods(stack, earlier) == []
    stack.assert_settled()


def test_leaving_a_cloud_out_needs_a_token(stack):
    stack.configure(research=cluster())
    stack.up()
    stack.configure(research=cluster(vertex={"enabled": False}))
    stack.configure(research=cluster(vertex={"enabled": False}, approveReplace=token_in(stack.refused())))
    stack.up()
    assert not stack.cloud.clusters() and len(stack.cloud.pools()) == 1


def test_a_protected_cluster_is_replaced_only_as_its_refusal_says(stack):
    stack.configure(research=cluster(protect=True))
    stack.up()
    stack.configure(research=cluster(BIGGER, protect=True))
    output = stack.refused()
    assert "`protect: false`" in output
    stack.configure(research=cluster(BIGGER, protect=True, approveReplace=token_in(output)))
    stack.refused()
    stack.configure(research=cluster(BIGGER, protect=False, approveReplace=token_in(output)))
    stack.up()
    assert machines(stack) == [BIGGER]
    stack.assert_in_agreement()


def test_a_ray_cluster_is_resized_in_place_within_its_address_blocks(stack):
    def spec(workers):
        pools = {"head": {"machineType": "n1-standard-16"}, "main": {"replicaCount": workers}}
        return cluster(
            pools=pools, batch=NO_BATCH, vertex=RAY | {"network": "projects/123456789012/global/networks/ml"}
        )

    stack.configure(research=spec(3))
    stack.up()
    earlier = len(stack.writes())
    for workers in (1, 3):  # its blocks were sized for the four nodes that it was born with
        stack.configure(research=spec(workers))
        stack.up(*PACK)
        [live] = stack.cloud.clusters().values()
        assert live["resourcePools"][1]["replicaCount"] == str(workers)
    assert methods(stack, earlier) == ["PATCH", "PATCH"]
    stack.configure(research=spec(20))
    assert "replicaCount: 3 -> 20" in stack.refused()


def test_options_reach_the_children(stack):
    def program(team):
        stack.program(f"""
            Cluster("research", pools={{"main": {{"machine_type": "n1-standard-8"}}}}, labels={{"team": "{team}"}},
                    opts=ResourceOptions(ignore_changes=["labels"], retain_on_delete=True))
        """)

    program("vision")
    stack.up()
    program("speech")
    stack.assert_settled(*PACK)
    program("vision")
    for _ in range(2):
        stack.up("--replace", stack.urn(pulumi_types.PERSISTENT_RESOURCE))
    stack.destroy()
    assert len(stack.cloud.clusters()) == 3


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ('pools={"a": {"machine_typ": "n1-standard-8"}}', "Did you mean machineType?"),
        ("pools=pulumi.Output.from_input({})", "pools decides which resources exist"),
        ('pools={"a": {"machine_type": "n1-standard-8"}}, batch={}', "Batch pools need accountName"),
    ],
)
def test_bad_input_is_one_clear_error(stack, arguments, said):
    stack.program(f'Cluster("research", {arguments})')
    assert said in stack.refused()


def test_the_faults_of_all_clusters_are_reported_together(stack):
    stack.configure(
        **{f"team-{n}": cluster(pools=pool(acceleratorType="NVIDIA_TESLA_T4", acceleratorCount=3)) for n in range(6)}
    )
    output = stack.preview(fails=True)
    assert all(f"twinpool:index:Cluster (team-{n}):" in output for n in range(6))


def test_a_change_of_provider_never_replaces_the_cluster(stack):
    def program(providers):
        stack.program(f"""
            import pulumi_gcp as gcp
            place = {{"project": "example-ml", "region": "us-central1"}}
            Cluster("research", pools={{"main": {{"machine_type": "n1-standard-8"}}}}, vertex={{"project": "example-ml"}},
                    opts=ResourceOptions(providers=[{providers}]))
        """)

    with_gcp, stack.config = stack.config, {}
    stack.configure()
    program("")
    stack.up()
    stack.config = with_gcp
    stack.configure()
    stack.up()
    program('gcp.Provider("google", **place)')
    stack.up()
    program('Provider("own", **place)')
    output = stack.preview(fails=None)
    if stack.failed:  # a current CLI needs no alias
        former = output.split("alias of the old one: ")[1].split()[0]
        program(f'Provider("own", **place, opts=ResourceOptions(aliases=["{former}"]))')
    stack.up()
    assert methods(stack, 0) == ["POST"]
    stack.assert_in_agreement()


def test_the_old_provider_leaves_the_replacement_that_a_new_one_made(stack):
    def program(machine, providers="", token=None):
        stack.program(f"""
            import pulumi_gcp as gcp
            Cluster("other", pools={{"main": {{"machine_type": "e2-standard-4"}}}}, vertex={{"location": "us-east4"}})
            Cluster("research", pools={{"main": {{"machine_type": "{machine}"}}}}, approve_replace={token!r},
                    opts=ResourceOptions(providers=[{providers}]))
        """)

    program("n1-standard-8")
    stack.up()
    program(BIGGER)
    program(BIGGER, 'gcp.Provider("google", project="example-ml", region="us-central1")', token_in(stack.refused()))
    stack.up()
    assert sorted(machines(stack)) == ["e2-standard-4", BIGGER]
    stack.assert_in_agreement()


def test_naming_the_foundations_account_does_not_delete_it(stack):
    pools = pool(machineType="e2-standard-4")
    stack.configure(research={"pools": pools})
    stack.up()
    own = {key: stack.outputs()["foundation"][key] for key in ("resourceGroupName", "accountName")}
    stack.configure(research={"pools": pools, "batch": own})
    assert "belongs to this stack's Foundation" in stack.refused()
    stack.config["training:foundation"] = {"vertex": {"enabled": False}}
    stack.configure(research={"pools": pools, "batch": own})
    stack.up()
    assert len(stack.cloud.accounts()) == len(stack.cloud.pools()) == 1


def test_a_value_that_is_still_unknown_during_up_is_not_sent_as_unset(stack):
    def program(slots):
        stack.program(f"""
            import asyncio
            never = pulumi.Output(set(), asyncio.sleep(0), asyncio.sleep(0, False))  # as from a create that --target skips
            Cluster("research", pools={{"main": {{"machine_type": "n1-standard-8", "batch": {{"pool_name": "mine"}}}}}},
                    batch={{"resource_group_name": "ml", "account_name": "training", "task_slots_per_node": {slots}}})
        """)

    program(2)
    stack.up()
    program("never")
    assert "is left as it is" in stack.refused()
