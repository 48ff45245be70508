"""Runs a test's code at the start of every Python process that the engine starts: plugins, pack and program."""

import os

_SITECUSTOMIZE = """\
import pathlib

for hook in sorted(pathlib.Path(__file__).parent.glob("*.hook")):
    exec(compile(hook.read_text(), str(hook), "exec"), {})
"""


def _folder(stack):
    return stack.folder.parent / "startup"


def add_hook(stack, name, source):
    folder = _folder(stack)
    if not folder.exists():
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        stack.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), stack.env.get("PYTHONPATH")]))
    (folder / f"{name}.hook").write_text(source)


def remove_hook(stack, name):
    (_folder(stack) / f"{name}.hook").unlink(missing_ok=True)
