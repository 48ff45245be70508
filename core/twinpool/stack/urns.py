"""The parts of a URN."""

from twinpool.model.pulumi_types import CLUSTER, unversioned


class Urn:
    def __init__(self, urn: str) -> None:
        head, self.project, chain, self.name = urn.split("::", 3)
        self.stack = head.removeprefix("urn:pulumi:")
        *parents, own = chain.split("$")
        self.type = unversioned(own)
        self.in_cluster = parents[-1:] == [CLUSTER]
