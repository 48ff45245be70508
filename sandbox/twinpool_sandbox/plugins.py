"""Putting a plugin where the Pulumi engine looks for it."""

from __future__ import annotations

import os
import shlex
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def install_plugin(pulumi_home: Path, name: str, version: str, argv: Sequence[str], kind: str = "resource") -> Path:
    """Write a launcher that runs `argv` with the engine's arguments, and return its path."""
    launcher = pulumi_home / "plugins" / f"{kind}-{name}-v{version.removeprefix('v')}" / f"pulumi-{kind}-{name}"
    script = os.fsencode(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
    with suppress(OSError):
        if launcher.read_bytes() == script and os.access(launcher, os.X_OK):
            return launcher
    launcher.parent.mkdir(parents=True, exist_ok=True)
    # An engine may be starting the launcher right now, so it must never see half of it.
    draft = launcher.with_name(f".draft-{os.getpid()}-{threading.get_ident()}")
    try:
        draft.write_bytes(script)
        draft.chmod(0o755)
        draft.replace(launcher)
    finally:
        draft.unlink(missing_ok=True)
    return launcher
