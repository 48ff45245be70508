"""Breaks the product on purpose, to show that the walk notices."""

from tests.support.startup import add_hook


def take_the_guard_out(stack):
    """THE PATCH: the one place in the walk that may know the product's insides. It must follow the guard's design."""
    add_hook(
        stack,
        "unguarded",
        """\
import subprocess, sys

def run(command, *more, real=subprocess.run, **options):
    if list(command[1:3]) == ["stack", "export"]:
        return subprocess.CompletedProcess(command, 0, b'{"version": 3, "deployment": {}}', b"")
    return real(command, *more, **options)

subprocess.run = run  # no early refusal

if "twinpool_provider" in " ".join(sys.orig_argv):  # and none where the deletion happens
    from twinpool_provider import keeper, plugin, succession

    succession.Succession.require_token = keeper.Keeper._refuse_unasked = lambda *arguments: None
    plugin.Plugin.destroying = True
""",
    )
