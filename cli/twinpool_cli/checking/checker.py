"""One run of `twinpool check`: pairs each file with its old side and its settings, and checks it by its kind."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from twinpool.model.errors import InputError
from twinpool.model.values import Body
from twinpool.schema.reading import normalize
from twinpool.schema.vertex import PERSISTENT_RESOURCE
from twinpool.stack.project import PROJECT_FILES
from twinpool.stack.settings import Settings, find_settings, load_settings
from twinpool_cli.checking.report import Report
from twinpool_cli.checking.requests import RequestCheck
from twinpool_cli.readers.sources import STDIN, Reader, Source
from twinpool_cli.readers.stack_config import StackConfig
from twinpool_policies.reviews.common import RULES, Options


class Checker:
    def __init__(self, today: date, config: Path | None = None, stack: str | None = None) -> None:
        self.report, self.reader = Report(), Reader(stack)
        self.reader.notes = self.report.notes
        self._today, self._config = today, config
        self._settings: dict[Path | None, Settings] = {}
        self._clusters: dict[str, Body] = {}
        self._comparing = False

    def options(self, source: Source) -> Options:
        file = self._config or find_settings(source.path.parent)
        if file not in self._settings:
            self._settings[file] = load_settings(file, RULES)
        return Options(self._settings[file], self._today, from_file=True)

    def target_clusters(self, name: str) -> None:
        """Takes the persistent resources that jobs and pipelines are checked against."""
        source = self.reader.file(name)
        if isinstance(source.contents, list):
            described = (each for each in source.contents if each.shape is PERSISTENT_RESOURCE)
            self._clusters = {each.name: normalize(each.shape, each.given) for each in described}
        else:
            from twinpool_cli.checking.baselines import persistent_resources

            self._clusters = persistent_resources(source.contents, self.options(source))
        if not self._clusters:
            raise InputError(f"--cluster: {source.document.name} holds no persistent resource.")

    def sources(self, paths: Sequence[str], *, may_be_gone: bool = False) -> list[Source]:
        found: dict[str, Source] = {}
        for name in dict.fromkeys(paths):
            if may_be_gone and not os.path.lexists(name):
                continue
            sources = self.reader.sources(name)
            if not sources and not may_be_gone:
                raise self._nothing_in(name)
            found |= {os.path.realpath(source.path): source for source in sources}
        self.report.files = len(found)
        return list(found.values())

    def _nothing_in(self, name: str) -> InputError:
        wanted = f"no stack named {self.reader.stack}" if self.reader.stack else "nothing that twinpool checks"
        return InputError(f"{name}: it holds {wanted}.")

    def alone(self, paths: Sequence[str]) -> None:
        sources = self.sources(paths)
        self._refuse_idle_folders(paths, sources)
        for source in sources:
            self._check(source, None)

    def against(self, paths: Sequence[str], name: str) -> None:
        old, sources = self.reader.file(name), self.sources(paths)
        self._comparing = self.report.compared = True
        exported = None if isinstance(old.contents, list | StackConfig) else old.contents.stack
        if exported and not self.reader.stack:
            sources = [each for each in sources if _stack_of(each) in (None, exported)]
            self.report.files = len(sources)
            if not sources:
                raise InputError(f"--against: {name} is of the stack {exported}, and no file that is checked is.")
        if len(sources) > 1 and not (isinstance(old.contents, list) and old.contents[0].read_back):
            raise InputError(f"--against compares one file, not {len(sources)}. Name one, or use --base.")
        for source in sources:
            if not _is_comparable(source, old):
                raise InputError(
                    f"--against: {name} is not of a kind that {source.document.name} can be compared with."
                )
            self._check(source, old, surely_deployed=True)

    def since(self, paths: Sequence[str], ref: str) -> None:
        from twinpool_cli.readers.history import History

        if STDIN in paths:
            raise InputError("--base needs files in a repository, and cannot compare standard input.")
        sources = self.sources(paths, may_be_gone=True)
        history = History(ref, [Path(name) for name in paths], [source.path for source in sources])
        history.notes = self.report.notes
        self._comparing = self.report.compared = True
        pairs = [(source, history.before(source.path)) for source in sources]
        removed = [each for each in history.removed() if self.reader.stack in (None, _stack_of(each))]
        everything = [*sources, *removed, *(old for _, old in pairs if old)]
        files = [each.path.resolve() for each in everything]
        covered = {*files, *(folder for file in files for folder in file.parents)}
        for name in paths:
            path = Path(name).resolve()
            if (path.parent if path.name in PROJECT_FILES else path) not in covered:
                self.reader.sources(name)  # says what is wrong with a missing file
                raise self._nothing_in(name)
        self._refuse_idle_folders(paths, everything)
        for source, old in pairs:
            self._check(source, old if old and type(old.contents) is type(source.contents) else None)
        for source in removed:
            self._remove(source)

    def _refuse_idle_folders(self, paths: Sequence[str], sources: Sequence[Source]) -> None:
        """A stack without clusters passes when it is named, but cannot make a folder pass."""
        idle = all(isinstance(each.contents, StackConfig) and not each.contents.clusters.value for each in sources)
        if idle and (folder := next((name for name in paths if Path(name).is_dir()), None)):
            raise InputError(f"{folder}: none of its stacks has clusters, so there is nothing to check.")

    def _check(self, source: Source, old: Source | None, *, surely_deployed: bool = False) -> None:
        contents, earlier, options = source.contents, old and old.contents, self.options(source)
        if isinstance(contents, list):
            check = RequestCheck(self.report, options, self._clusters, self._comparing)
            if isinstance(earlier, list):
                (check.against if surely_deployed else check.since)(source.document, contents, earlier)
            else:
                check.alone(source.document, contents)
        elif isinstance(contents, StackConfig):
            from twinpool_cli.checking.baselines import clusters_before
            from twinpool_cli.checking.stacks import check_stack

            if not contents.clusters.value:
                self.report.notes.append(f"{source.document.name} has no clusters.")
            if contents.name is None and earlier and not isinstance(earlier, list | StackConfig):
                contents = contents._replace(name=earlier.stack)
            before = clusters_before(earlier, contents, options) if self._comparing else None
            check_stack(self.report, contents, before, options)
        else:
            from twinpool_cli.checking.states import check_state

            assert not isinstance(earlier, list | StackConfig)
            check_state(self.report, source.document, contents, earlier, options)

    def _remove(self, source: Source) -> None:
        contents, options = source.contents, self.options(source)
        if isinstance(contents, StackConfig):
            from twinpool_cli.checking.baselines import clusters_before
            from twinpool_cli.checking.stacks import remove_clusters

            remove_clusters(self.report, contents, clusters_before(contents, contents, options))
        elif isinstance(contents, list):
            written = [each for each in contents if not each.read_back]
            RequestCheck(self.report, options, {}, comparing=True).since(source.document, [], written)


def _stack_of(source: Source) -> str | None:
    return source.contents.name if isinstance(source.contents, StackConfig) else None


def _is_comparable(new: Source, old: Source) -> bool:
    after, before = new.contents, old.contents
    if isinstance(after, list):
        return isinstance(before, list) and not {each.shape for each in after}.isdisjoint(each.shape for each in before)
    if isinstance(before, list | StackConfig):
        return isinstance(after, StackConfig)
    return not before.is_preview and (isinstance(after, StackConfig) or not after.is_preview)
