"""With the faults gone and the work finished, a user must be able to reach a settled stack."""

from tests.walk import server, world
from tests.walk.following import follow, tidy
from tests.walk.walker import UP, Failure

_ATTEMPTS = 12


def recover(walker):
    walker.note("recover")
    walker.cloud.clear_faults()
    _quieten(walker)
    if walker.drifted and walker.refresh().failed:
        raise Failure("stuck", "refresh fails")
    _get_on(walker)
    if walker.files.drop_transforms():
        _get_on(walker)
    if problems := server.disagreements(walker.cloud, walker.state, walker.consent.by_hand()):
        raise Failure("disagreement", "; ".join(problems))
    tidy(walker.files)
    # Without the tokens and the entries of removed clusters, so that dropping them is shown to need nothing.
    dropped_entries = walker.state.clusters() - walker.files.clusters.keys()
    if dropped_entries and walker.run(*UP).failed:
        raise Failure("stuck", "the entry of a removed cluster cannot go")
    if walker.run("preview", "--expect-no-changes").failed:
        raise Failure("disagreement", "a preview shows changes")


def _quieten(walker):
    walker.cloud.settle()
    world.finish_work(None, walker.cloud)
    walker.cloud.settle()


def _get_on(walker):
    undone = False
    for attempt in range(_ATTEMPTS):
        run = walker.run(*UP)
        _quieten(walker)
        if not run.failed and (urn := _broken_cluster(walker, run)):
            walker.run(*UP, "--replace", urn)
        elif not run.failed:
            if not _draining(walker) and " imported" not in run.output:  # an adopted pool is updated next
                return
        elif follow(run.messages, walker.files, walker.consent, keep_tokens=attempt > 0, cancel_work=False):
            walker.note("  follow the message")
        elif any(message.is_about_work for message in run.messages) and attempt == 0:
            walker.note("  wait for the run that this up submitted")
        elif any(message.asks_for_refresh for message in run.messages):
            walker.refresh()
        elif _clear_named_pools(walker, run):
            walker.note("  remove the pools that were made by hand")
        elif not undone:
            undone = True
            walker.undo()
        elif urns := [urn for message in run.messages for urn in message.urns_to_unprotect]:
            for urn in urns:
                walker.run("state", "unprotect", "--yes", urn)
        elif any(message.is_about_protection for message in run.messages):  # as the manual says
            walker.run("state", "unprotect", "--yes", "--all")
        else:
            raise Failure("stuck", "neither the message nor undoing the edit helps")
    raise Failure("stuck", f"still failing or draining after {_ATTEMPTS} runs")


def _broken_cluster(walker, run):
    """The URN of one that a warning says to recreate."""
    warnings = [message for message in run.messages if "recreate it with --replace" in message.text]
    live = walker.state.live()
    return next((each["urn"] for each in live if any(m.names(each["id"].rpartition("/")[2]) for m in warnings)), None)


def _draining(walker):
    there = {*walker.cloud.clusters(), *walker.cloud.pools()}
    held = {entry["id"].rpartition("/")[2] for entry in walker.state.live()}
    return {each["id"].rpartition("/")[2] for each in walker.state.draining()} & (there - held)


def _clear_named_pools(walker, run):
    named = any(message.names(name) for message in run.messages for name in walker.cloud.pools() if "byhand" in name)
    return named and world.remove_pools_made_by_hand(walker.cloud)
