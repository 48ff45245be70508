"""Keeps the record of what the user has asked for, from run to run, and puts it to the oracle."""

from collections import Counter

from tests.walk import server
from tests.walk.oracle import Asked, judge
from tests.walk.state import name_in


class Consent:
    def __init__(self, cloud):
        self.cloud = cloud
        self.reasons = Counter()
        self._asked = Asked()
        self._present = set()
        self._offers = {}  # token: the keys that its messages named
        self._unfinished = {}  # key: the files of the deployment that began it
        self._by_force = set()  # of those, the ones that a forced replacement began
        self._submitted = {}  # key: the files that submitted the run
        self._cancelling = set()  # the Clusters whose permission the state may hold
        self._judged = 0

    def by_hand(self):
        return {key for key, thing in self._asked.things.items() if thing.by_hand}

    def look(self, state, *, by_hand=False):
        """Takes note of what is on the server and whose it is. Returns the keys that are new."""
        known, found = self._asked.things, server.things(self.cloud)
        new = found.keys() - known.keys()
        for key in new:
            known[key] = found[key]
            if by_hand:
                known[key].by_hand, known[key].cluster = True, None
        for key, thing in found.items():
            if thing.host:
                known[key].host = thing.host
                known[key].cluster = known[thing.host].cluster
        for entry in state.live():
            for key in server.keys_held_by(entry, found):
                known[key].cluster = name_in(entry["parent"])
                known[key].pool = name_in(entry["urn"]).rpartition("-")[2]
        self._present = set(found)
        return new

    def offer(self, message):
        """The walk is about to set this message's tokens."""
        for _, token in message.tokens:
            self._offers.setdefault(token, set()).update(self._named(message))

    def review(self, run, files, before, after):
        """Returns the ledger entries of this run that nobody asked for."""
        asked = self._asked
        forced = self._keys(entry for entry in before.live() if entry["urn"] in run.replaced or entry.get("taint"))
        asked.destroy = run.verb == "destroy"
        self._note_approvals(run, files)
        self._cancelling |= files.cancelling()
        # `destroy` and a cluster that has left the files have only the state to go by.
        withdrawn = set(files.whole()) - files.cancelling() if run.verb == "up" else set()
        asked.cancelling = self._cancelling - withdrawn
        asked.abandoned = {key for key, old in self._unfinished.items() if files.differs(old, self._owner(key))}
        asked.abandoned |= set() if forced else self._by_force
        asked.edited_runs = {key for key, old in self._submitted.items() if files.reworks(old, self._owner(key))}
        predecessors, asked.forced = asked.forced, asked.forced | forced

        entries = self.cloud.ledger()[self._judged :]
        self._judged += len(entries)
        reasons = judge(entries, asked)
        self.reasons.update(reason or "UNASKED" for reason in reasons)

        new = self.look(after)
        # A forced replacement that did not happen is not owed later.
        asked.forced = predecessors | (forced - self._keys(after.live()))
        self._submitted |= {key: files.copy() for key in new if key[0] == "run"}
        self._unfinished |= {key: files.copy() for key in new}
        self._by_force |= new if forced else set()
        if run.finished_deployment:
            self._unfinished, self._by_force, self._cancelling = {}, set(), files.cancelling()
        return [entry for entry, reason in zip(entries, reasons, strict=True) if reason is None]

    def _note_approvals(self, run, files):
        if run.verb != "up":
            return
        for token in files.tokens():
            self._asked.approved |= self._offers.get(token, set())
        for message in run.messages:
            if message.confirms_approval and files.tokens(message.cluster):
                self._asked.approved |= self._named(message)

    def _named(self, message):
        capacity = {key: self._asked.things[key] for key in self._present if key[0] in ("cluster", "pool", "account")}
        return {
            key
            for key, thing in capacity.items()
            if message.names(thing.name)
            or (message.cluster and thing.cluster == message.cluster and message.names_entry(thing.kind, thing.pool))
        }

    def _keys(self, entries):
        return {key for entry in entries for key in server.keys_held_by(entry, self._present)}

    def _owner(self, key):
        return self._asked.things[key].cluster
