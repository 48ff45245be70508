"""Finding the user's language hosts. In the sandbox, Pulumi itself looks only for bundled ones, beside its CLI."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

_HOST = re.compile(r"pulumi-language-([a-z0-9]+)")  # not their helpers, such as pulumi-language-python-exec


def find_language_hosts(cli: str, search_path: Sequence[str], sandbox_home: Path) -> dict[str, Path]:
    """Each language's host: the one beside the CLI, or the first on PATH, or the newest in the user's Pulumi home."""
    found_cli = shutil.which(cli, path=os.pathsep.join(search_path))
    beside = [Path(found_cli).resolve().parent] if found_cli else []
    on_path = [folder for folder in map(Path, search_path) if folder.is_absolute()]
    hosts: dict[str, Path] = {}
    for folder in (*beside, *on_path, *_installed(sandbox_home)):
        for file in _entries(folder, "pulumi-language-"):
            if (match := _HOST.fullmatch(file.name)) and shutil.which(file):
                hosts.setdefault(match[1], file)
    return hosts


def _installed(sandbox_home: Path) -> list[Path]:
    home = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi").resolve()
    if home == sandbox_home.resolve():  # a run inside another, whose launchers would start themselves
        return []
    folders = [folder for folder in _entries(home / "plugins", "language-") if not Path(f"{folder}.partial").exists()]
    return sorted(folders, key=lambda folder: [int(part) for part in re.findall(r"\d+", folder.name)], reverse=True)


def _entries(folder: Path, prefix: str) -> list[Path]:
    try:
        return [entry for entry in folder.iterdir() if entry.name.startswith(prefix)]
    except OSError:
        return []
