"""The children that the components declare for the guard. None has anything behind it in a cloud."""

from twinpool.model import pulumi_types
from twinpool.model.types import ANY, BOOLEAN, INTEGER, STRING, STRINGS, Field, Shape

_AZURE = Field(ANY, "The settings of the azure-native provider, for calling Batch.")
_CANCEL = Field(BOOLEAN, "Whether Batch tasks may be cancelled.")
_TOKENS = Field(STRINGS, "The tokens that are set.")
_RELEASES = Field(ANY, "What the user has asked this deployment to end.")
_EDITS = Field(INTEGER, "How often the Guard has seen the spec change. The provider keeps it.")

GUARD = Shape(
    "Guard",
    "A Cluster's first child. Its ID follows the cluster through renames, and it shows the spec to the policy pack. "
    "It notes where capacity may be created before any is, and deletes what is left there after all else has gone.",
    spec=Field(ANY, "The cluster's spec, which may have been refused."),
    ignoreChanges=Field(STRINGS, "The paths that the cluster's children ignore."),
    fromConfig=Field(BOOLEAN, "Whether the stack's config declares the cluster."),
    subscription=Field(STRING, "The subscription that its Batch pools are to be in."),
    movedAccounts=Field(STRINGS, "The Batch accounts whose replacement a Foundation has approved."),
    places=Field(STRINGS, "The Vertex AI collection and the Batch accounts that the spec names."),
    unmarked=Field(ANY, "Its Batch pools that do not bear its mark."),
    spared=Field(
        ANY, "What it has made and must not sweep up: Vertex AI clusters that were in use, and retained pools."
    ),
    azure=_AZURE,
    names=Field(STRINGS, "Every name that the cluster has had. The provider keeps it."),
    urns=Field(STRINGS, "Every URN that this child has had. The provider keeps it."),
    formerPlaces=Field(STRINGS, "The places that earlier specs named. The provider keeps it."),
    edits=_EDITS,
)
KEEPER = Shape(
    "Keeper",
    "A Cluster's last child. It depends on all the capacity, so it can refuse a removal before any of that goes. It "
    "deletes the Batch pools that were replaced or removed, once they are idle.",
    ownerId=Field(STRING, "The Guard's ID."),
    holds=Field(ANY, "The cluster's present capacity and runs."),
    releases=_RELEASES,
    releasesVertex=Field(BOOLEAN, "Whether the Vertex AI side may go with no successor."),
    removed=Field(BOOLEAN, "Whether the cluster's removal is approved."),
    tokens=_TOKENS,
    cancel=_CANCEL,
    cancelOnVertex=Field(BOOLEAN, "Whether work on the Vertex AI cluster may be cancelled."),
    cancelRuns=Field(BOOLEAN, "Whether the cluster's own runs may be cancelled."),
    azure=_AZURE,
    edits=_EDITS,
)
CLEARANCE = Shape(
    "Clearance",
    "Comes before a Cluster's Batch pools with fixed names, and deletes those that an approved change replaces.",
    names=Field(STRINGS, "The IDs that new pools need."),
    releases=_RELEASES,
    tokens=_TOKENS,
    cancel=_CANCEL,
    azure=_AZURE,
)
ACCOUNT_KEEPER = Shape(
    "AccountKeeper",
    "Depends on a Foundation's Azure resources, and refuses their deletion while the Batch account holds a pool.",
    accountId=Field(STRING, "The Batch account."),
    groupId=Field(STRING, "Its resource group, if that is the Foundation's own."),
    azure=_AZURE,
)
SHAPES = {
    pulumi_types.GUARD: GUARD,
    pulumi_types.KEEPER: KEEPER,
    pulumi_types.CLEARANCE: CLEARANCE,
    pulumi_types.ACCOUNT_KEEPER: ACCOUNT_KEEPER,
}
