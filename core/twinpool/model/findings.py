"""What a check reports."""

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from twinpool.model.values import Path, format_path

ERROR: Final = "error"
WARNING: Final = "warning"


class Finding(NamedTuple):
    rule: str
    severity: str
    path: Path
    message: str
    fix: str

    @property
    def text(self) -> str:
        where = f"{format_path(self.path)}: " if self.path else ""
        where = "" if self.message.startswith(where) else where
        separator = "\n" if "\n" in self.message else " "
        return f"{where}{self.message}{separator}{self.fix}"

    def __str__(self) -> str:
        return f"[{self.rule}] {self.text}"


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == ERROR]


def nearest(word: str, choices: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    """The choices that are spelt most like a word, best first."""
    import difflib  # only failures pay for it

    by_form = {choice.lower(): choice for choice in choices}
    return [by_form[form] for form in difflib.get_close_matches(word[:200].lower(), by_form, count, cutoff)]


def listed(items: Sequence[str], most: int = 10) -> str:
    """`a, b, and 3 more`"""
    return ", ".join([*items[:most], f"and {len(items) - most} more"] if len(items) > most else items)


def either(choices: Iterable[object]) -> str:
    """`a, b or c`"""
    *rest, last = [str(choice) for choice in choices] or ["none"]
    return f"{', '.join(rest)} or {last}" if rest else last
