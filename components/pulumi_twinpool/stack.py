"""A whole stack from its config: the `clusters` and `foundation` keys of the project."""

from __future__ import annotations

import asyncio
import json
from pathlib import Path
from typing import Any

import pulumi

from pulumi_twinpool.cluster import Cluster
from pulumi_twinpool.foundation import Foundation
from pulumi_twinpool.provider import provider_for
from pulumi_twinpool.run import this_run
from pulumi_twinpool.sdk_details import is_secret_config
from pulumi_twinpool.snapshot import snapshot
from pulumi_twinpool.stack_review import review_stack
from twinpool.kinds.table import OUTPUTS
from twinpool.model import pulumi_types
from twinpool.model.errors import InputError
from twinpool.model.names import key_form, snake_case
from twinpool.model.values import Body, Secret, dig, reveal
from twinpool.schema.reading import normalize
from twinpool.schema.spec import FOUNDATION
from twinpool.stack.project import find_project, needs_account, supplied_by_foundation, with_defaults, with_secrets
from twinpool.text.documents import load_document
from twinpool_policies.reviews.stack_config import foundation_tokens


def deploy_stack() -> dict[str, Cluster]:
    """Declares each cluster in the config, with a Foundation if one is asked for or a Batch account is lacking."""
    try:
        specs, asked = _config("clusters"), _config("foundation")
    except InputError as error:
        raise pulumi.RunError(str(error)) from None
    if specs is None:
        # An empty program would delete every cluster, and a misspelt key or the wrong file is the likelier cause.
        raise pulumi.RunError(f"The stack's config has no {pulumi.get_project()}:clusters. Write `{{}}` to have none.")
    lacking = {name for name, spec in specs.items() if needs_account(spec)}
    has_account = (asked is not None or bool(lacking)) and reveal(
        dig(normalize(FOUNDATION, asked), "batch", "enabled")
    ) is not False
    run = this_run()
    run.from_config.update(specs)
    run.gate = asyncio.ensure_future(review_stack(specs, has_account, snapshot(provider_for(None))))
    supplied: Body = {}
    if asked is not None or lacking:
        args: Any = {"vertex": {"enabled": False}} if asked is None else asked
        args = {key: value for key, value in args.items() if key_form(key) != "approvereplace"}
        foundation = Foundation("foundation", args | {"approveReplace": foundation_tokens(specs, asked)})
        pulumi.export("foundation", _outputs(foundation, pulumi_types.FOUNDATION))
        supplied = supplied_by_foundation(
            foundation.resource_group_name, foundation.account_name, foundation.identity_id
        )
    clusters = {}
    for name, spec in specs.items():
        if not isinstance(spec, dict):
            raise pulumi.RunError(f"Cluster {name} must be an object with `pools`.")
        clusters[name] = Cluster(name, with_defaults(spec, "batch", supplied if name in lacking else {}))
    outputs = {name: _outputs(cluster, pulumi_types.CLUSTER) for name, cluster in clusters.items()}
    pulumi.export("clusters", _once_passed(outputs))  # with no cluster left, nothing else would await the review
    return clusters


async def _once_passed(outputs: Body) -> Body:
    await this_run().passed_gate()
    return outputs


def _outputs(component: pulumi.ComponentResource, type_: str) -> Body:
    return {key: getattr(component, snake_case(key)) for key in OUTPUTS[type_]}


def _config(name: str) -> Body | None:
    key = f"{pulumi.get_project()}:{name}"
    text = pulumi.runtime.get_config(key)
    if text is None:
        return None
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{key} must be an object.")
    return dict(_mark_secrets(value, _as_saved(key, name))) if is_secret_config(key) else value


def _as_saved(key: str, bare_key: str) -> Any:
    project = find_project(Path.cwd())
    file = project and project.stack_files().get(pulumi.get_stack())
    config = dig(load_document(file).data, "config") if file else None
    return with_secrets(dig(config, key) or dig(config, bare_key))


def _mark_secrets(value: Any, saved: Any) -> Any:
    """Pulumi says only that something in an object is secret. So a value is plain if the stack's file shows it."""
    if isinstance(value, dict):
        return {key: _mark_secrets(item, dig(saved, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_mark_secrets(item, dig(saved, index)) for index, item in enumerate(value)]
    shown = isinstance(saved, str | int | float) and (saved == value or not isinstance(value, str))
    return value if shown or value is None or isinstance(value, bool) else Secret(value)
