"""The machine spec inside one of pulumi-gcp's resources. An endpoint's machines are capacity; a notebook's are not."""

from twinpool.catalog.hardware import Catalog
from twinpool.kinds import runs
from twinpool.model.changes import Change
from twinpool.model.deployed import Record
from twinpool.model.values import Body
from twinpool.schema.vertex import SERVING_MACHINE_SPEC

notebook = runs.classifier(SERVING_MACHINE_SPEC)


def serving(old: Body, new: Body | None, record: Record, catalog: Catalog) -> list[Change]:
    return [change._replace(destructive=True) for change in notebook(old, new, record, catalog)]


def loss(body: Body) -> str:
    return "the machines that serve it"
