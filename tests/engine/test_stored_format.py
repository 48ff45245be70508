"""A stack that a release deployed must open unchanged in every later one. Never rewrite these fixtures."""

import json
from datetime import date

import yaml

from tests.support.stack import PACK, ROOT
from twinpool.model import pulumi_types
from twinpool.model.values import merge, pick
from twinpool.stack.settings import Settings
from twinpool.stack.state import Deployment, relevant
from twinpool_policies.reviews.cluster import review_cluster
from twinpool_policies.reviews.common import Options

FIXTURE = ROOT / "tests" / "fixtures" / "format-1"
STATE = json.loads((FIXTURE / "state.json").read_text())
ENTRIES = STATE["deployment"]["resources"]


def test_the_stored_demo_stack_previews_with_no_changes(stack):
    [cluster] = [entry for entry in ENTRIES if entry["type"] == pulumi_types.PERSISTENT_RESOURCE]
    stack.cloud.add_cluster(
        cluster["id"].rpartition("/")[2], json.loads((FIXTURE / "cluster.json").read_text()), "example-ml"
    )
    stack.write("Pulumi.sandbox.yaml", (FIXTURE / "Pulumi.sandbox.yaml").read_text())
    stack.pulumi("stack", "init", "sandbox")
    stack.pulumi("stack", "import", "--file", str(FIXTURE / "state.json"))
    stack.assert_settled(*PACK)


def test_a_new_stack_gets_the_stored_names_and_requests():
    deployment = Deployment(relevant(ENTRIES))
    deployed = deployment.cluster(next(entry["urn"] for entry in ENTRIES if entry["type"] == pulumi_types.CLUSTER))
    spec = yaml.safe_load((FIXTURE / "Pulumi.sandbox.yaml").read_text())["config"]["training:clusters"]["research"]
    supplied = pick(deployed.pools["cpu"].current, ["resourceGroupName", "accountName", "identity"])
    spec = merge(spec, {"batch": supplied, "vertex": {"project": "example-ml", "location": "us-central1"}})
    result = review_cluster("research", spec, Options(Settings(), date(2027, 1, 2), "training", "sandbox"))
    assert result.rollout.pools == {name: record.current for name, record in deployed.pools.items()}
    assert result.plan.vertex == {k: v for k, v in deployed.vertex.current.items() if k != "persistentResourceId"}
