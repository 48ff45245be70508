"""From the paths on the command line to the files of a known kind."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from twinpool.model.errors import InputError
from twinpool.stack.project import PROJECT_FILES, find_project, stack_name
from twinpool.text.documents import MAX_BYTES, Document, decode_text, load_document, read_text
from twinpool_cli.readers.source import Candidate, Source
from twinpool_cli.readers.table import FORMATS, IN_WORDS, recognize

STDIN = "-"
SUFFIXES = (".yaml", ".yml", ".json", ".jsonc")
_TELLTALE = "(?i)" + "|".join(each.telltale for each in FORMATS)


def shown(path: Path) -> Path:
    """Relative to the working folder, where it lies inside."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def repository_path(file: Path) -> str:
    """From the root of its repository, which is how GitHub must be told of a file, whatever the working folder."""
    full = file.parent.resolve() / file.name
    root = next((folder for folder in full.parents if (folder / ".git").exists()), None)
    return (full.relative_to(root) if root else shown(full)).as_posix()


def is_hidden_folder(name: str) -> bool:
    return name.startswith(".") or name in ("node_modules", "venv", "__pycache__")


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in PROJECT_FILES)


def may_be_relevant(path: Path, text: str) -> bool:
    return bool(stack_name(path.name) or re.search(_TELLTALE, text))


class Reader:
    """Reads the working tree, and each project's file once."""

    def __init__(self, stack: str | None = None) -> None:
        self.stack = stack
        self.notes: list[str] = []
        self.project, self._load_project = cache(find_project), cache(load_document)

    def _project_file(self, folder: Path) -> Document | None:
        project = self.project(folder)
        return self._load_project(shown(project.file)) if project else None

    def _recognize(self, path: Path, document: Document, stack: str | None = None) -> Source | None:
        return recognize(Candidate(path, document, lambda: self._project_file(path.parent), stack))

    def file(self, name: str, stack: str | None = None) -> Source:
        """A file that the user named, which must be of a known kind."""
        if name == STDIN:
            document = Document("stdin", decode_text("stdin", sys.stdin.buffer.read(MAX_BYTES + 1)))
        else:
            document = load_document(Path(name))
        source = self._recognize(Path(name), document, stack)
        if source is None:
            raise InputError(f"{document.name}: it holds nothing that twinpool checks. Give {IN_WORDS}.")
        return source

    def sources(self, name: str) -> list[Source]:
        """None or several for a folder or a project's file, and one for any other."""
        path = Path(name)
        if path.name in PROJECT_FILES and os.path.isfile(path):  # noqa: PTH113  (false for an impossible name too)
            return list(self._stacks(path.parent))
        if name != STDIN and os.path.isdir(path):  # noqa: PTH112
            return list(self._folder(path))
        return [self.file(name, self.stack)]

    def _stacks(self, folder: Path) -> Iterator[Source]:
        from twinpool_cli.readers.config_file import ConfigFile

        project = self.project(folder)
        assert project
        for name, file in project.stack_files().items():
            if self.stack in (None, name):
                document = load_document(shown(file))
                yield ConfigFile(Candidate(shown(file), document, lambda: self._project_file(folder), name))

    def _folder(self, root: Path) -> Iterator[Source]:
        for folder, children, files in os.walk(root):
            if is_project(Path(folder)):
                children.clear()
                yield from self._stacks(Path(folder))
                continue
            children[:] = sorted(child for child in children if not is_hidden_folder(child))
            for file in (Path(folder, name) for name in sorted(files) if name.lower().endswith(SUFFIXES)):
                if file.is_file() and (source := self._found(file)):
                    yield source

    def _found(self, file: Path) -> Source | None:
        own_stack = stack_name(file.name)
        if own_stack and self.stack not in (None, own_stack):
            return None
        try:
            text = read_text(file)
        except InputError as error:
            if own_stack:
                raise
            self.notes.append(f"Skipped {error}.")
            return None
        return self._recognize(file, Document(str(file), text)) if may_be_relevant(file, text) else None
