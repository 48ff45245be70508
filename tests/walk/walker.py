"""A user at a stack. Every engine run goes through here, and is put to the oracle."""

import json
from collections import Counter

from tests.walk import engine, messages
from tests.walk.consent import Consent
from tests.walk.following import tidy
from tests.walk.state import State, name_in

UP = ("up", "--yes", "--skip-preview")


class Failure(AssertionError):
    """`kind` is unasked, stuck, disagreement, crash or hang."""

    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


class Walker:
    def __init__(self, stack, files):
        self.stack, self.cloud = stack, stack.cloud
        self.cloud.job_outcome = "RUNNING"  # only the walk ends work
        self.files, self.deployed = files, files.copy()
        self.consent = Consent(self.cloud)
        self.state = State(stack)
        self.exports = [self.state.export()]
        self.last = None  # the latest run that read the files, until they change
        self.drifted = False
        self.counts = Counter()
        self.log, self.transcript = [], []

    def note(self, line):
        self.log.append(line)
        self.transcript.append(f"### {line}")

    def undo(self):
        self.note("  undo: back to the files of the last finished up")
        self.files = self.deployed.copy()
        self.files.drop_transforms()
        # A rename that an unfinished run has stored is undone by another.
        holders = {name_in(entry["parent"]) for entry in self.state.live()} - self.files.clusters.keys()
        for name, spec in self.files.clusters.items():
            if later := sorted(each for each in holders if each.startswith(name) and each.endswith("x")):
                spec["previousNames"] = [*spec.get("previousNames", []), *later]

    def refresh(self, *flags):
        run = self.run("refresh", "--yes", "--skip-preview", *flags)
        self.drifted = self.drifted and run.failed
        return run

    def run(self, *arguments, interruption=None, after_writes=1):
        self.files.write(self.stack)
        before = self.state
        run = engine.execute(self.stack, arguments, interruption, after_writes)
        self.state = State(self.stack)
        run.messages = messages.read(run.output, {*self.files.clusters, *before.clusters(), *self.state.clusters()})
        self._record(run)
        self._check(run, before)
        if run.verb in ("up", "preview"):
            self.last = run
        if run.finished_deployment:
            self.deployed = self.files.copy()
            tidy(self.deployed)
        if run.interrupted == "kill-engine":  # as the manual says
            self.state.remove_torn_attributes()
            self.run("cancel", "--yes")
            self.refresh("--clear-pending-creates")
        return run

    def _record(self, run):
        refused = run.failed and any(message.is_refusal for message in run.messages)
        outcome = run.interrupted or ("refused" if refused else "failed" if run.failed else "ok")
        self.counts.update({"engine runs": 1, "refusals": int(refused), "interruptions": int(bool(run.interrupted))})
        self.note(f"  pulumi {' '.join(run.arguments)} -> {outcome}")
        self.transcript += [json.dumps(vars(self.files)), run.output]
        if (export := self.state.export()) != self.exports[-1]:
            self.exports.append(export)

    def _check(self, run, before):
        if unasked := self.consent.review(run, self.files, before, self.state):
            raise Failure("unasked", "; ".join(f"{each['kind']} {each['name']} {each['work']}" for each in unasked))
        if run.hung:
            raise Failure("hang", " ".join(run.arguments))
        # A process that is cut off may say anything.
        if not run.interrupted and (sign := messages.crash_in(run.output)):
            raise Failure("crash", sign)
