"""The parts of a URN."""

from twinpool.model.pulumi_types import CLUSTER, unversioned


class Urn:
    def __init__(self, urn: str) -> None:
        head, self.project, chain, self.name = urn.split("::", 3)
        self.stack = head.removeprefix("urn:pulumi:")
        *parents, own = chain.split("$")
        self.type = unversioned(own)
        self.in_cluster = parents[-1:] == [CLUSTER]
        self._head, self._parents = f"{head}::{self.project}", parents

    def sibling(self, type_: str) -> str:
        """The URN of the resource of another type that has the same parent and name."""
        return f"{self._head}::{'$'.join([*self._parents, type_])}::{self.name}"


def child_urn(parent: str, type_: str, name: str) -> str:
    return f"{'::'.join(parent.split('::')[:3])}${type_}::{name}"
