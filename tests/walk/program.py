"""The walk's Pulumi program. It is copied into the project, and never imported."""

import json
from pathlib import Path

import pulumi

from pulumi_twinpool import Cluster, Foundation, Provider, deploy_stack

CHOICES = json.loads(Path("choices.json").read_text())
SHORT = pulumi.ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="4s", update="4s", delete="4s"))


def transform(args):
    if args.type_ == "azure-native:batch:Pool":
        props = args.props if isinstance(args.props, dict) else vars(args.props)
        if "displayName" in CHOICES:
            props["display_name"] = CHOICES["displayName"]
        if "poolSuffix" in CHOICES:
            props["pool_name"] = f"{args.name}-{CHOICES['poolSuffix']}"
    return pulumi.ResourceTransformationResult(args.props, pulumi.ResourceOptions.merge(args.opts, SHORT))


def providers():
    """Each SDK is imported only when it is used, because that takes a good part of a run."""
    place, chosen = {"project": "example-ml", "region": "us-central1"}, []
    if CHOICES.get("google") == "twinpool":
        chosen.append(Provider("own", **place))
    if CHOICES.get("google") == "gcp":
        import pulumi_gcp

        chosen.append(pulumi_gcp.Provider("google", **place))
    if "subscription" in CHOICES:
        import pulumi_azure_native

        chosen.append(pulumi_azure_native.Provider("azure", subscription_id=CHOICES["subscription"], location="eastus"))
    return chosen


def declare_by_hand():
    options, account = pulumi.ResourceOptions(providers=providers()), {}
    if CHOICES.get("foundation"):
        base = Foundation("foundation", {"vertex": {"enabled": False}}, options)
        account = {"resourceGroupName": base.resource_group_name, "accountName": base.account_name}
    for name, spec in pulumi.Config().require_object("clusters").items():
        Cluster(name, spec | {"batch": account | spec.get("batch", {})}, options)


pulumi.runtime.register_stack_transformation(transform)
if CHOICES.get("byHand"):
    declare_by_hand()
else:
    deploy_stack()
