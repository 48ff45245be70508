"""The command line of the `pulumi` process, read as that program reads it. The protocol tells a plugin none of this."""

from __future__ import annotations

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

_OPERATIONS = {"down": "destroy", "dn": "destroy", "update": "up", "pre": "preview"}
# The options that take the next word as their value. Any other is a switch, or has its value after `=`.
_SHORT = {
    "C": "cwd",
    "c": "config",
    "m": "message",
    "p": "parallel",
    "s": "stack",
    "t": "target",
    "v": "verbose",
    "x": "exclude",
}
_TAKE_A_VALUE = {
    *_SHORT.values(),
    *("client", "coherence-window", "color", "config-file", "event-log", "exec-agent", "exec-kind", "import-file"),
    *("memprofilerate", "otel-traces", "output", "plan", "policy-pack", "policy-pack-config", "profiling", "replace"),
    *("save-plan", "secrets-provider", "target-replace", "tracing", "tracing-header"),
}
_COMMA_SEPARATED = ("policy-pack", "policy-pack-config")
_SHARED = ("replace", "target-replace", "target", "exclude", "ignore-protect")
OPTION_PREFIX = "PULUMI_OPTION_"


class CommandLine:
    def __init__(self, arguments: Iterable[str], environment: Mapping[str, str]) -> None:
        """`arguments` are those after the program's name."""
        self._environment = environment
        self._options: dict[str, list[str]] = defaultdict(list)
        positional: list[str] = []
        words = iter(arguments)
        for word in words:
            if word == "--":
                positional += words
            elif word.startswith("--"):
                name, equals, value = word[2:].partition("=")
                if not equals:
                    value = next(words, "") if name in _TAKE_A_VALUE else "true"
                self._options[name].append(value)
            elif joined := re.fullmatch(f"-[^={''.join(_SHORT)}]*([{''.join(_SHORT)}])=?(.*)", word, re.DOTALL):
                self._options[_SHORT[joined[1]]].append(joined[2] or next(words, ""))
            elif not word.startswith("-"):
                positional.append(word)
        self.operation = _OPERATIONS.get(positional[0], positional[0]) if positional else ""

    def as_json(self) -> str:
        """For a program, which is not told of the engine. It holds no message, config or other free text."""
        arguments = [f"--{name}={value}" for name in _SHARED for value in self.values(name)]
        return json.dumps([self.operation, *arguments])

    def values(self, name: str) -> list[str]:
        """Each value of an option. Its variable counts only where the command line does not give it."""
        given = self._options.get(name, [])
        if given and name not in _COMMA_SEPARATED:
            return given
        lines = given or [self._environment.get(OPTION_PREFIX + name.upper().replace("-", "_"), "")]
        return [value for line in lines for row in csv.reader(line.splitlines()) for value in row]

    def value(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    def is_set(self, switch: str) -> bool:
        return (self.value(switch) or "").lower() in ("1", "t", "true")

    @property
    def deploys(self) -> bool:
        """Whether the engine acts on what the program declares."""
        return self.operation not in ("destroy", "refresh")

    @property
    def is_partial(self) -> bool:
        """Whether the engine leaves some resources alone."""
        return bool(self.values("target") or self.values("target-replace") or self.values("exclude")) or self.is_set(
            "exclude-protected"
        )

    def surely_reaches(self, urn: str) -> bool:
        """Whether the engine acts on that resource. `--target-dependents` may reach more."""
        targets = self.values("target") + self.values("target-replace")
        return (not targets or matches(urn, targets)) and not matches(urn, self.values("exclude"))

    @property
    def forced(self) -> list[str]:
        """The URNs and patterns that the user told the engine to replace."""
        return self.values("replace") + self.values("target-replace")


def matches(urn: str, patterns: Iterable[str]) -> bool:
    """As `--target` and `--replace` match: `*` stays within one part of a URN, and `**` does not."""
    expressions = (re.escape(each).replace(r"\*\*", ".*").replace(r"\*", "[^:]*") for each in patterns)
    return any(re.fullmatch(expression, urn) for expression in expressions)
