"""A stack's config, with the defaults of its project."""

from __future__ import annotations

from typing import Any, NamedTuple

from twinpool.model.errors import InputError
from twinpool.model.values import Body, Path, Secret, dig, format_path, present
from twinpool.stack.project import google_defaults, project_defaults, with_secrets
from twinpool.text.documents import Document


class Entry(NamedTuple):
    """One key of the config, in the stack's file or in the project's."""

    value: Any
    document: Document
    at: Path


class StackConfig(NamedTuple):
    project: str
    name: str | None
    clusters: Entry  # its value is each cluster's spec, by name
    foundation: Entry | None
    google: Body  # the default project and location
    google_keys: dict[str, Entry]  # where each of those is set
    owner: str | None  # the name of the project that the file lies in
    keys: set[str] | None  # all that the program will see, if the files tell
    azure_location: Entry | None
    subscription: str | None  # unless it is encrypted or set elsewhere


def has_clusters(data: Any) -> bool:
    config = dig(data, "config")
    return isinstance(config, dict) and any(key.rpartition(":")[2] == "clusters" for key in config)


def read_stack(document: Document, name: str | None, project: Document | None) -> StackConfig:
    config = dig(document.data, "config")
    if not isinstance(document.data, dict) or not isinstance(config, dict | None):
        raise InputError(f"{document.name}: a stack's file is an object, and so is its `config`.")
    entries: dict[str, Entry] = {}
    if project:
        for key, value in project_defaults(dig(project.data, "config")).items():
            holder = project.data["config"][key]
            inner = [] if holder is value else ["value" if "value" in holder else "default"]
            entries[key] = Entry(value, project, ("config", key, *inner))
    project_name = dig(project.data, "name") if project else None
    owner = project_name if isinstance(project_name, str) else None
    own = {key: Entry(value, document, ("config", key)) for key, value in present(**config or {}).items()}
    namespace = _namespace(owner, entries | own)

    def entry(key: str) -> Entry | None:
        keys = (f"{namespace}:{key}", key)
        found = next((level[each] for level in (own, entries) for each in keys if each in level), None)
        return found and found._replace(value=_as_object(found))

    clusters = entry("clusters") or Entry({}, document, ("config", f"{namespace}:clusters".lstrip(":")))
    settings = {key: each for key, each in (entries | own).items() if key.startswith(("gcp:", "twinpool:"))}
    google = google_defaults({key: with_secrets(each.value) for key, each in settings.items()})
    google_keys = {
        field: each
        for key, each in settings.items()
        for field, value in google_defaults({key: each.value}).items()
        if isinstance(google[field], str) and value == google[field]
    }
    # A Pulumi ESC environment may set any key, and so may the project of a file that lies elsewhere.
    keys = {*entries, *own} if owner == namespace and not document.data.get("environment") else None
    location, subscription = ((entries | own).get(f"azure-native:{key}") for key in ("location", "subscriptionId"))
    stated = subscription.value if subscription and isinstance(subscription.value, str) else None
    foundation = entry("foundation")
    return StackConfig(namespace, name, clusters, foundation, google, google_keys, owner, keys, location, stated)


def _namespace(project_name: str | None, entries: dict[str, Entry]) -> str:
    """The project's name. A file away from its own project is still checked, under the name that it uses."""
    if project_name and not {f"{project_name}:clusters", "clusters"}.isdisjoint(entries):
        return project_name
    for key, entry in entries.items():
        if key.endswith(":clusters") and (not project_name or _has_pools(entry.value)):
            return key.rpartition(":")[0]
    return project_name or ""


def _has_pools(clusters: Any) -> bool:
    """Another package may have a key named `clusters` too."""
    if isinstance(clusters, dict):
        return any(dig(spec, "pools") for spec in clusters.values())
    return isinstance(clusters, str) and '"pools"' in clusters


def _as_object(entry: Entry) -> Body:
    """`pulumi config set` without --path saves an object as JSON text."""

    def where() -> str:
        return f"{entry.document.name}: line {entry.document.locate(entry.at).line}: {format_path(entry.at)}"

    value = entry.value
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = Document(where(), value).data
    value = with_secrets(value)
    if type(value) is Secret:
        raise InputError(f"{where()} is encrypted as a whole, so it cannot be checked. Encrypt only its secrets.")
    if not isinstance(value, dict):
        raise InputError(f"{where()} must be an object.")
    return value
