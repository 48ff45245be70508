"""Everything that the walk knows about the wording of the product's and the engine's output."""

import re
from dataclasses import dataclass

_REPORT = re.compile(r"^(?:Diagnostics|Policies|Policy Violations):$", re.M)
_END = re.compile(r"^(?:Outputs|Resources|Duration):")
_RESOURCE = re.compile(r"^  \S+:\S+ \((\S+)\):$")
_POLICY = re.compile(r"\[(?:mandatory|advisory)\].*\(\S+: (\S+)\)")
_START = re.compile(r"^\s*(?:error|warning):")
_TOKEN = re.compile(r"""(approveReplace|approveRemove): ["'\[]*([0-9a-f]{8})\b""")
_VANISHED = re.compile(r"([\w-]+): \{approveRemove: ")
_ON_CLUSTER = re.compile(r"\b[Cc]luster [`'\"]?([\w-]+)[`'\"]?[:, ]")
_CRASHES = ("Traceback", "RuntimeWarning", "A fault in twinpool", "panic:", "snapshot integrity")


@dataclass(frozen=True)
class Message:
    text: str
    cluster: str | None = None

    @property
    def tokens(self):
        """The lines that it asks for, as (key, token)."""
        return [] if self.is_warning else list(dict.fromkeys(_TOKEN.findall(self.text)))

    @property
    def is_warning(self):
        return self.text.lstrip().startswith("warning:") or "[advisory]" in self.text

    @property
    def confirms_approval(self):
        return self.is_warning and bool(re.search(r"(?<!not )\b[Aa]pproved\b", self.text))

    @property
    def is_about_foundation(self):
        return "Foundation" in self.text

    @property
    def is_about_work(self):
        return not self.is_warning and "under way" in self.text and "cancelJobsOnDelete" in self.text

    @property
    def is_about_protection(self):
        return not self.is_warning and bool(re.search(r"protect: false|marked for protection|is protected", self.text))

    @property
    def urns_to_unprotect(self):
        """The engine's own advice for something protected that has left the program."""
        return re.findall(r"pulumi state unprotect '([^']+)'", self.text)

    @property
    def asks_for_refresh(self):
        return not self.is_warning and "Run `pulumi refresh`" in self.text

    @property
    def is_refusal(self):
        return bool(self.tokens) or self.is_about_work or self.is_about_protection

    def names(self, name):
        """Whether it has this cloud resource's name as a whole word."""
        return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", self.text, re.I))

    def names_entry(self, kind, pool):
        """Whether it speaks of its Cluster's Vertex AI cluster, or of the twin of this pool."""
        if "approveRemove: " in self.text:
            return True
        return bool(re.search(r"(?<![\w:])vertex: ", self.text)) if kind == "cluster" else self.names(f"batch:{pool}")


def read(output, clusters):
    """The errors, warnings and violations of a run. `clusters` are the names in the files and in the state."""
    report = _REPORT.search(output)  # the progress lines above it repeat parts of them
    blocks, resource = [], None
    for line in output[report.start() if report else 0 :].splitlines():
        if heading := _RESOURCE.match(line) or _POLICY.search(line):
            resource = heading[1]
        elif _END.match(line):
            resource = None
        if heading or _START.match(line) or _END.match(line) or not blocks:
            blocks.append((resource, []))
        blocks[-1][1].append(line)
    texts = [(resource, "\n".join(lines)) for resource, lines in blocks]
    return [Message(text, _cluster_of(text, resource, clusters)) for resource, text in texts]


def _cluster_of(text, resource, clusters):
    if vanished := _VANISHED.search(text):
        return vanished[1]
    # The line to write comes last, and a child's name starts with its Cluster's.
    candidates = [*reversed(_ON_CLUSTER.findall(text)), (resource or "").partition("-")[0]]
    return next((name for name in candidates if name in clusters), None)


def crash_in(output):
    return next((sign for sign in _CRASHES if sign in output), None)
