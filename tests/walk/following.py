"""Does to the files what a refusal says, like a user who trusts it."""

from tests.walk.files import TOKEN_KEYS, tokens_in


def follow(messages, files, consent, *, keep_tokens, cancel_work):
    """Returns whether there was anything new to write."""
    before = files.copy()
    offered = {token for message in messages for _, token in message.tokens}
    for message in messages:
        consent.offer(message)
        for name in _addressees(message, files):
            spec = files.clusters[name]
            for key, token in message.tokens:
                kept = [each for each in tokens_in(spec, key) if keep_tokens or each in offered]
                tokens = list(dict.fromkeys([*kept, token])) if key == "approveReplace" else [token]
                spec[key] = tokens if len(tokens) > 1 else token
            if message.is_about_protection:
                spec["protect"] = False
            if message.is_about_work and cancel_work:
                spec["cancelJobsOnDelete"] = True
    return files != before


def _addressees(message, files):
    if any(key == "approveRemove" for key, _ in message.tokens) and message.cluster:
        files.clusters.setdefault(message.cluster, {})
        return [message.cluster]
    if message.tokens and message.is_about_foundation:
        staying = {name: spec for name, spec in files.clusters.items() if "approveRemove" not in spec}
        standing = [name for name, spec in staying.items() if "accountName" not in spec.get("batch", {})]
        return standing or [name for name in files.clusters if name == message.cluster]
    if message.cluster is None:
        return [] if message.tokens else list(files.clusters)
    return [name for name, spec in files.clusters.items() if message.cluster in (name, *spec.get("previousNames", []))]


def tidy(files):
    """After an `up` has gone through, tokens and the entries of removed clusters can go."""
    files.clusters = {name: spec for name, spec in files.clusters.items() if "approveRemove" not in spec}
    for spec in files.clusters.values():
        for key in TOKEN_KEYS:
            spec.pop(key, None)
