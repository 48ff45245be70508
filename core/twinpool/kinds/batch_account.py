"""A Foundation's Batch account. Its body is its `location`, its names, and whether its group is its `ownGroup`."""

from twinpool.catalog.hardware import Catalog
from twinpool.model.changes import REPLACES, Change
from twinpool.model.deployed import Record
from twinpool.model.values import UNKNOWN, Body, reveal


def classify(old: Body, new: Body | None, record: Record, catalog: Catalog) -> list[Change]:
    """A generated name is in no file, so a change of a name leaves out the old one, and its token is the same there."""
    before, after = reveal(old), reveal(new or {})
    changes = []
    for field in ("location", "accountName", "resourceGroupName"):
        was, wanted = (_form(side.get(field)) for side in (before, after))
        if field == "resourceGroupName" and wanted is None and not before.get("ownGroup"):
            wanted = "a new one"
        if wanted is not None and wanted != was and (field != "location" or was is not None):
            shown = was if field == "location" else None
            changes.append(Change((field,), (field,), shown, wanted, REPLACES, True, wanted is UNKNOWN))
    return changes


def _form(name: object) -> object:
    return name.replace(" ", "").lower() if isinstance(name, str) else name


def loss(body: Body) -> str:
    name = body.get("accountName")
    return f"the Batch account{f' {name}' if isinstance(name, str) else ''}, and replaces each cluster's pools in it"
