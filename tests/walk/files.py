"""What the user has written: the stack's config and its program."""

import copy
from dataclasses import dataclass, field
from pathlib import Path

TOKEN_KEYS = ("approveReplace", "approveRemove")
_PERMISSIONS = (*TOKEN_KEYS, "cancelJobsOnDelete", "protect")


def tokens_in(spec, key):
    value = spec.get(key, [])
    return [value] if isinstance(value, str) else list(value)


@dataclass
class Files:
    config: dict
    clusters: dict
    program: dict = field(default_factory=dict)  # the choices that program.py reads

    def copy(self):
        return copy.deepcopy(self)

    def write(self, stack):
        stack.config = self.config
        stack.configure(**self.clusters)
        stack.write("choices.json", self.program)
        stack.write("__main__.py", Path(__file__).with_name("program.py").read_text())

    def drop_transforms(self):
        """Returns whether there was one. The manual says that a transform looks like drift to the guard."""
        found = self.program.keys() & {"displayName", "poolSuffix"}
        for key in found:
            del self.program[key]
        return bool(found)

    def whole(self):
        """The names of the clusters that a further edit can work on."""
        return sorted(name for name, spec in self.clusters.items() if spec.get("pools", {}).get("main"))

    def tokens(self, cluster=None):
        specs = [spec for name, spec in self.clusters.items() if cluster in (None, name)]
        return [token for spec in specs for key in TOKEN_KEYS for token in tokens_in(spec, key)]

    def cancelling(self):
        allowing = {name: spec for name, spec in self.clusters.items() if spec.get("cancelJobsOnDelete")}
        return {each for name, spec in allowing.items() for each in (name, *spec.get("previousNames", []))}

    def differs(self, old, cluster):
        """Whether this cluster is now meant to be something else. Giving a permission does not make it so."""
        return (self.config, self.program, self._wish(cluster)) != (old.config, old.program, old._wish(cluster))

    def reworks(self, old, cluster):
        """Whether the cluster is still declared, with other workloads."""
        now = self._wish(cluster)
        return bool(now) and now.get("workloads") != old._wish(cluster).get("workloads")

    def _wish(self, cluster):
        for name, spec in self.clusters.items():
            if cluster in (name, *spec.get("previousNames", [])):
                return {key: value for key, value in spec.items() if key not in (*_PERMISSIONS, "previousNames")}
        return {}
