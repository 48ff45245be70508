"""Makes the product see an old `pulumi stack export`, as Pulumi Cloud may show it in the middle of an update.

The engine's own view, and `Stack.export`, stay true.
"""

from tests.support.startup import add_hook, remove_hook

_EMPTY = '{"version": 3, "deployment": {}}'
_HOOK = """\
import pathlib, subprocess

def run(command, *more, real=subprocess.run, **options):
    saved = pathlib.Path({path!r})
    if isinstance(command, str) or list(command[1:3]) != ["stack", "export"] or not saved.exists():
        return real(command, *more, **options)
    as_text = any(options.get(key) for key in ("text", "encoding", "universal_newlines"))
    export = saved.read_text() if as_text else saved.read_bytes()
    return subprocess.CompletedProcess(command, 0, export, export[:0])

subprocess.run = run
"""


def _saved(stack):
    return stack.folder.parent / "lagging-export.json"


def lag(stack, export=_EMPTY):
    """From the next engine run on, the product gets this text as its export. By default the stack looks empty."""
    _saved(stack).write_text(export)
    add_hook(stack, "lagging", _HOOK.format(path=str(_saved(stack))))


def catch_up(stack):
    """Exports are true again, even in a run that is under way."""
    _saved(stack).unlink(missing_ok=True)
    remove_hook(stack, "lagging")
