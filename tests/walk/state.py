"""The stack's state, read from the backend's file because an export would cost a process."""

import json

CLUSTER = "twinpool:index:Cluster"
KINDS = {
    "twinpool:vertex:PersistentResource": "cluster",
    "twinpool:vertex:CustomJob": "run",
    "azure-native:batch:Pool": "pool",
    "azure-native:batch:BatchAccount": "account",
}


def name_in(urn):
    return urn.rpartition("::")[2]


class State:
    def __init__(self, stack):
        self._path = path = stack.sandbox.directory / "backend/.pulumi/stacks/training" / f"{stack.name}.json"
        saved = json.loads(path.read_text())
        self._version, self._deployment = saved["version"], saved["checkpoint"].get("latest") or {}
        self.entries = self._deployment.get("resources") or []

    def remove_torn_attributes(self):
        """3.125 writes this file in place, and cannot read the stack if a kill has left it empty."""
        attributes = self._path.with_suffix(".json.attrs")
        if attributes.exists() and not attributes.read_bytes():
            attributes.unlink()

    def export(self):
        return json.dumps({"version": self._version, "deployment": self._deployment})

    def held(self):
        """The entries that stand for something on the server, with those that wait to be deleted."""
        return [entry for entry in self.entries if entry["type"] in KINDS and entry.get("id")]

    def live(self):
        return [entry for entry in self.held() if not entry.get("delete")]

    def clusters(self):
        return {name_in(entry["urn"]) for entry in self.entries if entry["type"] == CLUSTER}

    def draining(self):
        outputs = [entry.get("outputs") or {} for entry in self.entries]
        pools = [each for found in outputs for each in found.get("draining") or []]
        return pools + [each for found in outputs for each in found.get("predecessors") or [] if each.get("drains")]
