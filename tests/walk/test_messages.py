"""The walk reads and follows each form of message that the manual describes."""

from tests.walk import messages
from tests.walk.files import Files
from tests.walk.following import follow

OUTPUT = """\
    twinpool:index:Cluster bravo  error: a progress line, with approveReplace: 99999999
Diagnostics:
  twinpool:index:Cluster (alpha):
    error: This change is destructive.
      batch:main: vmSize: "a" -> "b"
    It destroys the Batch pool alpha-main-1. Set `protect: false`, and this on the cluster: approveReplace: aaaaaaaa
    warning: This change is approved by approveReplace: dddddddd

  pulumi:pulumi:Stack (training-test):
    error: To remove it, put this under the clusters: delta: {approveRemove: bbbbbbbb}
    error: The Foundation would move. Set this on each cluster that stands on it: approveReplace: cccccccc

  twinpool:vertex:CustomJob (bravo-train):
    error: Work is under way. Wait, or set cancelJobsOnDelete.
"""


class NoConsent:
    def offer(self, message):
        pass


def read():
    return messages.read(OUTPUT, {"alpha", "bravo", "delta"})


def test_each_line_goes_on_the_cluster_that_it_is_meant_for():
    own_account = {"batch": {"accountName": "training"}}
    files = Files({}, {"alpha": {"approveReplace": "00000000"}, "bravo": dict(own_account)})
    assert follow(read(), files, NoConsent(), keep_tokens=False, cancel_work=True)
    assert files.clusters == {
        "alpha": {"approveReplace": ["aaaaaaaa", "cccccccc"], "protect": False},
        "bravo": own_account | {"cancelJobsOnDelete": True},
        "delta": {"approveRemove": "bbbbbbbb"},
    }
    assert not follow(read(), files, NoConsent(), keep_tokens=True, cancel_work=True)


def test_a_refusal_names_only_what_it_mentions():
    refusal = next(message for message in read() if message.tokens)
    assert refusal.names("alpha-main-1") and not refusal.names("alpha-main")
    assert refusal.names_entry("pool", "main")
    assert not refusal.names_entry("pool", "extra") and not refusal.names_entry("cluster", None)
