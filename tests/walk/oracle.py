"""Decides whether an entry of the sandbox's ledger was asked for. It does no I/O and shares no code with the guard.

A cluster, a pool or an account may go for one of these reasons, and for no other:

destroy     The run was `pulumi destroy`. That covers nothing made by hand, except a pool in an account that went too.
forced      `--replace` or a taint named the entry that held it, in this run or in one that made it a predecessor.
token       A message asked for a token, and the walk set it for this run or an earlier one. That message, or the
            warning that confirmed the approval, named the resource or the entry of its Cluster that then held it.
            Something made later under the same name is another resource. What was made by hand must be named itself.
unfinished  It is idle, the `up` that began it failed or left resources out, none has finished since, and the user has
            since changed its Cluster's spec or the stack's settings.

If it had work, its Cluster needs `cancelJobsOnDelete` too, in the files of this run. For `destroy`, and for a Cluster
whose spec has left the files, any run since the last finished `up` will do, that one included. At `destroy` the
stack's own runs do not count as work.

Work itself may go for these reasons:

own run     The stack submitted the run, and this is `pulumi destroy`.
cancelled   Its Cluster has `cancelJobsOnDelete`, as above. That is enough for Ray replicas and Batch tasks, which a
            resize may take, and whose lost capacity would have an entry of its own. A run also needs one of: its
            cluster may go; it was forced; or it is the stack's own, and its Cluster is declared with other workloads.
"""

from dataclasses import dataclass, field


@dataclass
class Thing:
    """Something on the server, and where it came from."""

    kind: str
    name: str
    cluster: str | None = None  # the Cluster that it belongs to, or that its work runs on
    pool: str | None = None
    host: tuple | None = None  # the key of a run's cluster
    by_hand: bool = False


@dataclass
class Asked:
    """What the user had asked for by the time of one run. The sets hold keys, except `cancelling`."""

    things: dict = field(default_factory=dict)
    destroy: bool = False
    forced: set = field(default_factory=set)
    approved: set = field(default_factory=set)
    abandoned: set = field(default_factory=set)  # begun by an unfinished deployment, and no longer wanted as it was
    edited_runs: set = field(default_factory=set)
    cancelling: set = field(default_factory=set)  # names of Clusters


def key_of(kind, full_id, created):
    """A fixed name is used again, so the time of creation tells a cluster or a pool from its successor."""
    if kind in ("run", "tasks"):
        return (kind, full_id.rpartition("/")[2], None)
    return ("cluster" if kind == "replicas" else kind, full_id.lower(), created)


def judge(entries, asked):
    """The reason for each entry of one run, or None where nobody asked for it."""
    accounts = tuple(f"{entry['id'].lower()}/" for entry in entries if entry["kind"] == "account")
    return [_reason(entry, asked, accounts) for entry in entries]


def _reason(entry, asked, lost_accounts):
    key = key_of(entry["kind"], entry["id"], entry["created"])
    thing = asked.things.get(key, Thing(entry["kind"], entry["name"]))
    may_cancel = thing.cluster in asked.cancelling
    if entry["kind"] in ("replicas", "tasks"):
        return "cancelled" if may_cancel else None
    if entry["kind"] == "run":
        if asked.destroy and not thing.by_hand:
            return "own run"
        if key in asked.forced:  # the user has named this very run
            return "forced"
        wanted = key in asked.edited_runs or asked.destroy or _requested(thing.host, asked)
        return "cancelled" if may_cancel and wanted else None

    work = [each for each in entry["work"] if not (asked.destroy and _is_own_run(each, asked))]
    # An account's work is that of its pools, and each of those has an entry.
    if work and not may_cancel and entry["kind"] != "account":
        return None
    if asked.destroy and (not thing.by_hand or key[1].startswith(lost_accounts)):
        return "destroy"
    return _requested(key, asked) or ("unfinished" if key in asked.abandoned and not work else None)


def _requested(key, asked):
    if key in asked.forced:
        return "forced"
    return "token" if key in asked.approved else None


def _is_own_run(name, asked):
    run = asked.things.get(key_of("run", name, None))
    return run is not None and not run.by_hand
