"""Turns formula text into statements.

Hand-written for speed: `twinpool check` parses one formula for each pool, and a parser library costs more than the
rest of that command. Runs of operators, members and `?:` branches are stored flat, so a tree is only as deep as its
formula is nested, and every pass over it can recurse safely.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, NoReturn

MAX_BYTES = 8192
MAX_STATEMENTS = 100
MAX_NESTING = 64

TermKind = Literal[
    "number",
    "string",
    "name",
    "call",  # children: the arguments
    "unary",  # children: the operand
    "chain",  # children: the first operand, then "operator" nodes to apply from left to right
    "operator",  # children: the right operand
    "access",  # children: the object, then "member" and "method" nodes to apply from left to right
    "member",
    "method",  # children: the arguments
    "choice",  # children: condition, value, condition, value, ..., the value when no condition holds
    "assign",  # children: the value
]

_TOKEN = re.compile(
    r"""\$?[A-Za-z_][A-Za-z0-9_]* | (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?
    | //[^\r\n]* | "[^"\r\n]*" | [<>=!]= | && | \|\| | /\* | \S""",
    re.VERBOSE,
)
_END = ""
_LEVELS = ("||", "&&", "== !=", "< <= > >=", "+ -", "* /")
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS, 1) for operator in operators.split()}
_HINTS = {
    "%": "There is no remainder operator; write a - floor(a / b) * b.",
    "^": "There is no power operator; multiply instead.",
    "[": "There is no indexing; write val(vector, index).",
    "'": "Put strings in double quotes.",
    '"': "Close the string on the line where it starts.",
    "#": "Start comments with //.",
    "/*": "Start comments with //.",
    "&": "Write && for 'and'.",
    "|": "Write || for 'or'.",
    "=": "Write == to compare, and end each assignment with a semicolon.",
    "{": "Fill in template placeholders first. There are no blocks.",
}


class Term:
    """A piece of a formula. `token` counts tokens from the start; `Formula.position` makes it a line and column."""

    __slots__ = ("children", "kind", "text", "token")

    def __init__(self, kind: TermKind, text: str, token: int, children: Sequence["Term"] = ()) -> None:
        self.kind = kind
        self.text = text
        self.token = token
        self.children = children


class Issue(NamedTuple):
    """Something wrong with a formula. Lines and columns count from 1."""

    kind: Literal["syntax", "limit", "type", "doubtful", "unbounded"]
    severity: Literal["error", "warning"]
    line: int
    column: int
    message: str
    fix: str


class ParseError(ValueError):
    """The text is not a formula, or is over a limit."""

    def __init__(self, issue: Issue) -> None:
        super().__init__(f"line {issue.line}, column {issue.column}: {issue.message}")
        self.issue = issue


class Formula:
    """A parsed formula. Raises ParseError at the first fault."""

    def __init__(self, text: str) -> None:
        self._text = text.removeprefix("\ufeff")
        size = len(self._text.encode(errors="replace"))
        if size > MAX_BYTES:
            message = f"The formula is {size} bytes long; Batch takes at most {MAX_BYTES} (8 KB)."
            raise ParseError(Issue("limit", "error", 1, 1, message, "Remove comments or shorten names."))
        self._positions: list[tuple[int, int]] = []
        self.statements = _Parser(self, [t for t in _TOKEN.findall(self._text) if t[:2] != "//"]).statements()

    def position(self, token: int) -> tuple[int, int]:
        """The line and column of a token. Worked out on demand, since a clean formula needs none."""
        if not self._positions:
            end = (1, 1)
            for number, line in enumerate(re.split(r"\r\n?|\n", self._text), 1):
                for match in _TOKEN.finditer(line):
                    if match[0][:2] != "//":
                        self._positions.append((number, match.start() + 1))
                        end = (number, match.end() + 1)
            self._positions.append(end)
        return self._positions[token]


def _is_name(token: str) -> bool:
    return token.removeprefix("$").isidentifier() and token.isascii()


class _Parser:
    def __init__(self, formula: Formula, tokens: list[str]) -> None:
        self.formula = formula
        self.tokens = [*tokens, _END]
        self.at = 0

    def statements(self) -> list[Term]:
        found: list[Term] = []
        while (token := self.tokens[self.at]) != _END:
            if token == ";":
                self.at += 1
                continue
            if len(found) == MAX_STATEMENTS:
                self.over_limit(f"Batch takes at most {MAX_STATEMENTS} statements.", "Merge some of the assignments.")
            found.append(self.statement())
            if self.tokens[self.at] != _END:
                self.expect(";", "End each statement with a semicolon, and match every parenthesis.")
        if not found:
            self.unexpected("a statement", "Assign a target, such as $TargetDedicatedNodes = 1;")
        return found

    def statement(self) -> Term:
        start, name = self.at, self.tokens[self.at]
        fix = "A statement is name = value or stop(). For a condition, write name = test ? a : b."
        if not _is_name(name):
            self.unexpected("a variable", fix)
        self.at += 1
        if name == "stop" and self.tokens[self.at] == "(":
            return Term("call", name, start, self.arguments(0))
        self.expect("=", fix)
        return Term("assign", name, start, (self.expression(0),))

    def expression(self, depth: int) -> Term:
        first = self.chain(1, depth)
        if self.tokens[self.at] != "?":
            return first
        parts = [first]
        while self.tokens[self.at] == "?":
            self.at += 1
            parts.append(self.expression(depth + 1))
            self.expect(":", "Give both branches: test ? a : b.")
            parts.append(self.chain(1, depth))
        return Term("choice", "?", first.token, parts)

    def chain(self, lowest: int, depth: int) -> Term:
        first = self.operand(depth)
        level = _PRECEDENCE.get(self.tokens[self.at], 0)
        if level < lowest:
            return first
        parts = [first]
        while level >= lowest:
            at = self.at
            self.at += 1
            parts.append(Term("operator", self.tokens[at], at, (self.chain(level + 1, depth + 1),)))
            level = _PRECEDENCE.get(self.tokens[self.at], 0)
        return Term("chain", "", first.token, parts)

    def operand(self, depth: int) -> Term:
        if depth > MAX_NESTING:
            self.over_limit(f"twinpool reads at most {MAX_NESTING} levels of nesting.", "Move a part to a variable.")
        start, token = self.at, self.tokens[self.at]
        self.at += 1
        if _is_name(token):
            called = self.tokens[self.at] == "("
            node = Term("call", token, start, self.arguments(depth)) if called else Term("name", token, start)
        elif "0" <= token.removeprefix(".")[:1] <= "9":
            node = Term("number", token, start)
        elif token == "(":
            node = self.expression(depth + 1)
            self.expect(")", "Close the parenthesis.")
        elif token in ("-", "!"):
            return Term("unary", token, start, (self.operand(depth + 1),))
        elif len(token) > 1 and token[0] == '"':
            node = Term("string", token[1:-1], start)
        else:
            self.at = start
            self.unexpected("a value", "Write a number, a variable or a function call here.")
        return self.access(node, depth) if self.tokens[self.at] == "." else node

    def access(self, owner: Term, depth: int) -> Term:
        parts = [owner]
        while self.tokens[self.at] == ".":
            self.at += 1
            start, name = self.at, self.tokens[self.at]
            if not _is_name(name):
                self.unexpected("a member or method", "Name one, such as .hour or .GetSample(1).")
            self.at += 1
            called = self.tokens[self.at] == "("
            parts.append(Term("method", name, start, self.arguments(depth)) if called else Term("member", name, start))
        return Term("access", "", owner.token, parts)

    def arguments(self, depth: int) -> list[Term]:
        self.at += 1
        found = []
        if self.tokens[self.at] != ")":
            found.append(self.expression(depth + 1))
            while self.tokens[self.at] == ",":
                self.at += 1
                found.append(self.expression(depth + 1))
        self.expect(")", "Separate arguments with commas, and close the parenthesis.")
        return found

    def expect(self, token: str, fix: str) -> None:
        if self.tokens[self.at] != token:
            self.unexpected(repr(token), fix)
        self.at += 1

    def unexpected(self, wanted: str, fix: str) -> NoReturn:
        token = self.tokens[self.at]
        message = f"Expected {wanted} but found {repr(token[:40]) if token else 'the end of the formula'}."
        raise ParseError(Issue("syntax", "error", *self.formula.position(self.at), message, _HINTS.get(token, fix)))

    def over_limit(self, message: str, fix: str) -> NoReturn:
        raise ParseError(Issue("limit", "error", *self.formula.position(self.at), message, fix))
