"""The token that approves one destructive change and no other."""

from collections.abc import Iterable, Mapping, Sequence

from twinpool.model.changes import Change, destructive
from twinpool.model.names import digest
from twinpool.model.values import format_path, printable


def needs_ids(changes: Iterable[Change]) -> bool:
    """One secret for another reads the same every time, so that token is tied to the capacity that it replaces."""
    return any(printable(change.old) == printable(change.new) for change in destructive(changes))


def approval_token(stack: str, name: str, changes: Mapping[str, Sequence[Change]], deployed_ids: Sequence[str]) -> str:
    """Hashes the stack, the name, and each target's destructive changes. Secrets enter it only as a mask."""
    rows = [
        (target, format_path(change.key), printable(change.old), printable(change.new))
        for target, each in changes.items()
        for change in destructive(each)
    ]
    salt = sorted(deployed_ids) if any(needs_ids(each) for each in changes.values()) else []
    token = digest(stack, name, sorted(rows, key=lambda row: row[:2]), salt)
    # A leading letter keeps YAML from reading a token such as 01234567 or 12e45678 as a number.
    return "abcdef"[int(token[0], 16) % 6] + token[1:]
