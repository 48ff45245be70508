"""From the paths on the command line to the files of a known kind."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from twinpool.model.errors import InputError
from twinpool.model.values import dig, format_path
from twinpool.stack.project import PROJECT_FILES, Project, find_project, stack_name
from twinpool.text.documents import MAX_BYTES, Document, decode_text, load_document, read_text
from twinpool_cli.readers.bodies import find_requests
from twinpool_cli.readers.request import Request
from twinpool_cli.readers.stack_config import StackConfig, has_clusters, read_stack

if TYPE_CHECKING:
    from twinpool_cli.readers.state import SavedStack

STDIN = "-"
SUFFIXES = (".yaml", ".yml", ".json", ".jsonc")
_KINDS = (
    "stack config, a Vertex AI persistent resource, custom job or pipeline job, a Batch pool, an ARM template with "
    "a pool, `pulumi stack export` or `pulumi preview --json`"
)
# A file that was only found in a folder is parsed if it holds one of these, so that unrelated ones may be broken.
_TELLTALE = (
    r"(?i)resource_?pools|worker_?pool_?specs|pipeline_?spec|gcs_?output_?directory|node_?agent_?sku"
    r"|(fixed|auto)_?scale\b|auto_?scale_?formula|batchAccounts/pools|urn:pulumi:|:clusters"
)
_STATE_KEYS = {"version", "steps", "diagnostics", "changeSummary"}


class Source(NamedTuple):
    path: Path  # `-` for standard input
    document: Document
    contents: list[Request] | StackConfig | SavedStack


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


def recognize(
    path: Path, document: Document, project_file: Callable[[], Document | None], stack: str | None = None
) -> Source | None:
    """None if the file is of no known kind. `stack` is the stack's name, if the file's own name is not."""
    data, named_stack = document.data, stack_name(path.name)
    # Before stack config, since a preview repeats it.
    if isinstance(data, dict) and not _STATE_KEYS.isdisjoint(data):
        from twinpool_cli.readers.state import read_state

        if state := read_state(document):
            return Source(path, document, state)
    if has_clusters(data) or ((named_stack or (stack and dig(data, "config"))) and project_file()):
        return Source(path, document, read_stack(document, stack or named_stack, project_file()))
    found = list(find_requests(data))
    requests = [each for each in found if isinstance(each, Request)]
    stray = next((each for each in found if not isinstance(each, Request)), None)
    if requests and stray:
        line = document.locate(stray).line
        raise InputError(f"{document.name}: line {line}: {format_path(stray)} is of no kind that twinpool checks.")
    return Source(path, document, requests) if requests else None


def may_be_relevant(path: Path, text: str) -> bool:
    return bool(stack_name(path.name) or re.search(_TELLTALE, text))


class Reader:
    """Reads the working tree, and each project's file once."""

    def __init__(self, stack: str | None = None) -> None:
        self.stack = stack
        self.notes: list[str] = []
        self._projects: dict[Path, Project | None] = {}
        self._project_files: dict[Path, Document] = {}

    def project(self, folder: Path) -> Project | None:
        if folder not in self._projects:
            self._projects[folder] = find_project(folder)
        return self._projects[folder]

    def _project_file(self, folder: Path) -> Document | None:
        project = self.project(folder)
        if project and project.file not in self._project_files:
            self._project_files[project.file] = load_document(shown(project.file))
        return project and self._project_files[project.file]

    def _recognize(self, path: Path, document: Document, stack: str | None = None) -> Source | None:
        return recognize(path, document, lambda: self._project_file(path.parent), stack)

    def file(self, name: str, stack: str | None = None) -> Source:
        """A file that the user named, which must be of a known kind."""
        if name == STDIN:
            document = Document("stdin", decode_text("stdin", sys.stdin.buffer.read(MAX_BYTES + 1)))
        else:
            document = load_document(Path(name))
        source = self._recognize(Path(name), document, stack)
        if source is None:
            raise InputError(f"{document.name}: it holds nothing that twinpool checks. Give {_KINDS}.")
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
        project = self.project(folder)
        assert project
        for name, file in project.stack_files().items():
            if self.stack in (None, name):
                document = load_document(shown(file))
                yield Source(shown(file), document, read_stack(document, name, self._project_file(folder)))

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
