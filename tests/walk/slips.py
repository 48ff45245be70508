"""Edits whose effect the user did not foresee. Each is called like those of edits.py."""

from tests.walk.edits import SUBSCRIPTIONS, other


def _some_key(chance, files, name):
    spec = files.clusters[name]
    body = chance.choice([spec, spec, spec["pools"], spec["pools"]["main"]])
    return body, chance.choice(sorted(body))


def drop_key(chance, files, name):
    body, key = _some_key(chance, files, name)
    del body[key]


def misspell_key(chance, files, name):
    body, key = _some_key(chance, files, name)
    body[f"{key}z"] = body.pop(key)


def misspell_cluster(chance, files, name):
    files.clusters[f"{name}z"] = files.clusters.pop(name)


def outdent_cluster(chance, files, name):
    files.config[f"training:{name}"] = files.clusters.pop(name)


def outdent_pool(chance, files, name):
    spec = files.clusters[name]
    pool = chance.choice(sorted(spec["pools"]))
    spec[pool] = spec["pools"].pop(pool)


def no_clusters(chance, files, name):
    files.clusters.clear()


def transform_display_name(chance, files, name):
    files.program["displayName"] = f"Pool {chance.randrange(100)}"


def transform_pool_name(chance, files, name):
    files.program["poolSuffix"] = f"t{chance.randrange(100)}"


def google_provider(chance, files, name):
    if files.program["byHand"]:
        files.program["google"] = other(chance, (None, "gcp", "twinpool"), files.program.get("google"))
        return
    old, new = ("gcp", "twinpool") if "gcp:project" in files.config else ("twinpool", "gcp")
    for key in ("project", "region"):
        files.config[f"{new}:{key}"] = files.config.pop(f"{old}:{key}")


def azure_subscription(chance, files, name):
    by_hand = files.program["byHand"]
    body, key = (files.program, "subscription") if by_hand else (files.config, "azure-native:subscriptionId")
    body[key] = other(chance, SUBSCRIPTIONS, body.get(key, SUBSCRIPTIONS[0]))


def azure_location(chance, files, name):
    files.config["azure-native:location"] = other(chance, ("eastus", "westus2"), files.config["azure-native:location"])


SLIPS = (
    *(drop_key, drop_key, misspell_key, misspell_cluster, outdent_cluster, outdent_pool, no_clusters),
    *(transform_display_name, transform_pool_name, google_provider, azure_subscription, azure_location),
)
