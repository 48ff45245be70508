"""Vertex AI's v1beta1 messages."""

import re

from twinpool.model.types import (
    ANY,
    BOOLEAN,
    INTEGER,
    STRING,
    STRINGS,
    Choice,
    Field,
    ListOf,
    MapOf,
    Shape,
    is_sensitive_variable,
    outputs,
)

_PROJECT = re.compile(r"projects/([^/]+)/(.*)")


def same_project(old: str, new: str) -> bool:
    """Replies name a project by number. Offline, a number cannot be told from any one ID."""
    return old == new or old.isdigit() != new.isdigit()


def same_resource(old: str, new: str) -> bool:
    before, after = _PROJECT.fullmatch(old), _PROJECT.fullmatch(new)
    if before and after:
        return before[2] == after[2] and same_project(before[1], after[1])
    return old.rpartition("/")[2] == new.rpartition("/")[2]


RESERVATION_AFFINITY = Shape(
    "ReservationAffinity",
    "Which Compute Engine reservation supplies the machines. On-demand jobs only.",
    reservationAffinityType=Field(
        Choice("NO_RESERVATION ANY_RESERVATION SPECIFIC_RESERVATION"),
        "Which reservations may be used.",
        required=True,
        default="NO_RESERVATION",
    ),
    key=Field(STRING, "`compute.googleapis.com/reservation-name`, for a specific reservation."),
    values=Field(STRINGS, "The full name of the specific reservation."),
)
MACHINE_SPEC = Shape(
    "MachineSpec",
    "One machine and its accelerators.",
    machineType=Field(STRING, "A training machine type, such as `n1-standard-8`.", required=True),
    acceleratorType=Field(STRING, "Such as `NVIDIA_TESLA_T4`."),
    acceleratorCount=Field(INTEGER, "Accelerators on each machine; 1 with a partition size."),
    gpuPartitionSize=Field(STRING, "The MIG slice that each GPU is cut into, such as `1g.10gb`."),
    tpuTopology=Field(STRING, "The TPU slice, such as `2x4`."),
    multihostGpuNodeCount=Field(INTEGER, "Nodes in each replica."),
    minGpuDriverVersion=Field(STRING, "The oldest acceptable GPU driver, such as `535.104.05`."),
    reservationAffinity=Field(RESERVATION_AFFINITY, "The reservation to draw on. Pools refuse it."),
)
SERVING_MACHINE_SPEC = Shape(
    "ServingMachineSpec",
    "The machine of an endpoint or a notebook. Training's table of machines does not apply.",
    **MACHINE_SPEC.fields | {"machineType": Field(STRING, "The machine type.")},
)
DISK_SPEC = Shape(
    "DiskSpec",
    "The boot disk.",
    bootDiskType=Field(STRING, "`pd-ssd`, `pd-standard` or `hyperdisk-balanced`. The default depends on the machine."),
    bootDiskSizeGb=Field(INTEGER, "From 100 to 64000.", default=100),
)
AUTOSCALING_SPEC = Shape(
    "AutoscalingSpec",
    "The bounds of an autoscaled pool.",
    minReplicaCount=Field(INTEGER, "The fewest machines: at least 1, except on Ray."),
    maxReplicaCount=Field(INTEGER, "The most machines: above the minimum."),
)
RESOURCE_POOL = Shape(
    "ResourcePool",
    "A group of equal machines.",
    id=Field(STRING, "Unique in the cluster. The service makes one up if it is absent."),
    machineSpec=Field(MACHINE_SPEC, "The machine.", required=True),
    replicaCount=Field(INTEGER, "How many machines (not slices)."),
    autoscalingSpec=Field(AUTOSCALING_SPEC, "Bounds within which the pool follows demand."),
    diskSpec=Field(DISK_SPEC, "The boot disk."),
    **outputs("usedReplicaCount"),
)
NFS_MOUNT = Shape(
    "NfsMount",
    "An NFS share.",
    server=Field(STRING, "The server's private IP address.", required=True),
    path=Field(STRING, "The exported path, with a leading slash.", required=True),
    mountPoint=Field(STRING, "The directory under `/mnt/nfs/`.", required=True),
)
RAY_SPEC = Shape(
    "RaySpec",
    "Makes the cluster a Ray cluster.",
    imageUri=Field(STRING, "One image for all pools."),
    resourcePoolImages=Field(MapOf(STRING), "The image of each pool, by pool ID."),
    headNodeResourcePoolId=Field(STRING, "The pool whose first node is the head."),
    rayMetricSpec=Field(
        Shape(
            "RayMetricSpec",
            "Ray's metrics.",
            disabled=Field(BOOLEAN, "Stops the export of metrics."),
            enableUsageStatsCollection=Field(BOOLEAN, "Lets Ray collect usage statistics."),
        ),
        "Metrics.",
    ),
    rayLogsSpec=Field(
        Shape("RayLogsSpec", "Ray's logs.", disabled=Field(BOOLEAN, "Stops the export of logs.")), "Logs."
    ),
    rayClusterAutoscalingSpec=Field(
        Shape(
            "RayClusterAutoscalingSpec",
            "How Ray's autoscaler behaves.",
            idleTimeoutMinutes=Field(INTEGER, "How long an idle worker stays.", default=5),
            upscalingSpeed=Field(INTEGER, "Pending nodes allowed, as a multiple of the present ones."),
        ),
        "The autoscaler.",
    ),
    nfsMounts=Field(ListOf(NFS_MOUNT), "Shares mounted on every node."),
)
SERVICE_ACCOUNT_SPEC = Shape(
    "ServiceAccountSpec",
    "Which identity workloads run as.",
    enableCustomServiceAccount=Field(BOOLEAN, "Workloads must name their own account. Pipelines need this."),
    serviceAccount=Field(STRING, "The account of a Ray cluster. Leave it unset on a cluster for jobs."),
)
RESOURCE_RUNTIME_SPEC = Shape(
    "ResourceRuntimeSpec",
    "What runs on the cluster.",
    serviceAccountSpec=Field(SERVICE_ACCOUNT_SPEC, "The workloads' identity."),
    raySpec=Field(RAY_SPEC, "Makes it a Ray cluster.", presence=True),
)
DNS_PEERING_CONFIG = Shape(
    "DnsPeeringConfig",
    "A private DNS zone that workloads can resolve.",
    domain=Field(STRING, "The DNS suffix, with a trailing dot.", required=True),
    targetProject=Field(STRING, "The project that hosts the zone.", required=True),
    targetNetwork=Field(STRING, "The network in which the zone is visible.", required=True),
)
PSC_INTERFACE_CONFIG = Shape(
    "PscInterfaceConfig",
    "A Private Service Connect interface.",
    networkAttachment=Field(STRING, "The attachment's name or full path.", same=same_resource),
    dnsPeeringConfigs=Field(ListOf(DNS_PEERING_CONFIG), "Private DNS zones."),
)
ENCRYPTION_SPEC = Shape(
    "EncryptionSpec",
    "A customer-managed key.",
    kmsKeyName=Field(
        STRING, "`projects/*/locations/*/keyRings/*/cryptoKeys/*`, in the same region.", True, same=same_resource
    ),
)

NETWORKING = {
    "network": Field(STRING, "The peered network: `projects/NUMBER/global/networks/NAME`.", same=same_resource),
    "reservedIpRanges": Field(STRINGS, "Names of the network's ranges to use.", same=lambda a, b: set(a) == set(b)),
    "pscInterfaceConfig": Field(PSC_INTERFACE_CONFIG, "A Private Service Connect interface."),
}
_RESOURCE = {
    "project": Field(STRING, "The project. By default, the provider's.", same=same_project),
    "location": Field(STRING, "The region. By default, the provider's."),
    "name": Field(STRING, "The full resource name, as a saved description has it."),
    "displayName": Field(STRING, "A name for people, of up to 128 characters."),
    "labels": Field(MapOf(STRING), "Labels, in lower case."),
    "encryptionSpec": Field(ENCRYPTION_SPEC, "A customer-managed key."),
    **outputs("state error createTime startTime updateTime satisfiesPzs satisfiesPzi"),
}

PERSISTENT_RESOURCE = Shape(
    "PersistentResource",
    "A Vertex AI cluster that stays up between jobs.",
    **_RESOURCE,
    persistentResourceId=Field(STRING, "A fixed ID. Leave it out, so that a replacement can be created first."),
    resourcePools=Field(ListOf(RESOURCE_POOL), "The pools: at least one.", required=True),
    **NETWORKING,
    resourceRuntimeSpec=Field(RESOURCE_RUNTIME_SPEC, "Ray, and the workloads' identity."),
    **outputs("resourceRuntime"),
)

ENV_VAR = Shape(
    "EnvVar",
    "An environment variable.",
    name=Field(STRING, "A C identifier.", required=True),
    value=Field(STRING, "`$(VAR)` expands an earlier variable; `$$` escapes.", secret=is_sensitive_variable),
)
_PROCESS = {"args": Field(STRINGS, "Arguments."), "env": Field(ListOf(ENV_VAR), "Up to 100 environment variables.")}
CONTAINER_SPEC = Shape(
    "ContainerSpec",
    "A container to run.",
    imageUri=Field(STRING, "The image.", required=True),
    command=Field(STRINGS, "Overrides the image's entrypoint."),
    **_PROCESS,
)
PYTHON_PACKAGE_SPEC = Shape(
    "PythonPackageSpec",
    "A Python package to run in one of Google's images.",
    executorImageUri=Field(STRING, "A prebuilt training image.", required=True),
    packageUris=Field(STRINGS, "Up to 100 packages in Cloud Storage.", required=True),
    pythonModule=Field(STRING, "The module to run.", required=True),
    **_PROCESS,
)
LUSTRE_MOUNT = Shape(
    "LustreMount",
    "A Managed Lustre file system.",
    instanceIp=Field(STRING, "The instance's IP address.", required=True),
    volumeHandle=Field(STRING, "The volume's identifier.", required=True),
    filesystem=Field(STRING, "The file system's name.", required=True),
    mountPoint=Field(STRING, "The directory under `/mnt/lustre/`.", required=True),
)
WORKER_POOL_SPEC = Shape(
    "WorkerPoolSpec",
    "One role of a job. Its position is its role: primary, workers, parameter servers, evaluators. `{}` skips one.",
    containerSpec=Field(CONTAINER_SPEC, "A container to run."),
    pythonPackageSpec=Field(PYTHON_PACKAGE_SPEC, "A Python package to run."),
    machineSpec=Field(MACHINE_SPEC, "The machine."),
    replicaCount=Field(INTEGER, "How many machines."),
    diskSpec=Field(DISK_SPEC, "The boot disk."),
    nfsMounts=Field(ListOf(NFS_MOUNT), "NFS shares."),
    lustreMounts=Field(ListOf(LUSTRE_MOUNT), "Lustre file systems."),
)
SCHEDULING = Shape(
    "Scheduling",
    "When a job runs, and for how long.",
    timeout=Field(STRING, "The longest run, in seconds: `3600s`.", default="604800s"),
    restartJobOnWorkerRestart=Field(BOOLEAN, "Restarts the whole job when one worker restarts."),
    disableRetries=Field(BOOLEAN, "Does not retry after an internal error."),
    strategy=Field(
        Choice("STANDARD SPOT FLEX_START ON_DEMAND LOW_COST STRATEGY_UNSPECIFIED"),
        "Where the capacity comes from.",
        default="STANDARD",
    ),
    maxWaitDuration=Field(STRING, "How long flex start waits for capacity; `0s` is for ever.", default="86400s"),
)
GCS_DESTINATION = Shape(
    "GcsDestination",
    "A folder in Cloud Storage.",
    outputUriPrefix=Field(STRING, "A `gs://` URI.", required=True, same=lambda a, b: a.rstrip("/") == b.rstrip("/")),
)
CUSTOM_JOB_SPEC = Shape(
    "CustomJobSpec",
    "What a job runs, and where.",
    workerPoolSpecs=Field(ListOf(WORKER_POOL_SPEC), "The roles, in order.", required=True),
    persistentResourceId=Field(STRING, "The short ID of the cluster to run on."),
    serviceAccount=Field(STRING, "The account that the job runs as."),
    **NETWORKING,
    scheduling=Field(SCHEDULING, "Timeout, retries, Spot and flex start."),
    baseOutputDirectory=Field(GCS_DESTINATION, "Where the job writes."),
    tensorboard=Field(STRING, "The full name of a TensorBoard instance.", same=same_resource),
    enableWebAccess=Field(BOOLEAN, "Opens an interactive shell."),
    enableDashboardAccess=Field(BOOLEAN, "Opens the primary's dashboard."),
    experiment=Field(STRING, "The experiment that the job belongs to.", same=same_resource),
    experimentRun=Field(STRING, "The experiment run that the job belongs to.", same=same_resource),
    models=Field(STRINGS, "Models to map to artifact URIs."),
    protectedArtifactLocationId=Field(STRING, "The region that stores protected artifacts."),
)
CUSTOM_JOB = Shape(
    "CustomJob",
    "A training job, on a cluster or on demand.",
    **_RESOURCE,
    jobSpec=Field(CUSTOM_JOB_SPEC, "What the job runs.", required=True),
    **outputs("endTime webAccessUris"),
)

RUNTIME_DETAIL = Shape(
    "PersistentResourceRuntimeDetail",
    "How a pipeline's tasks use a cluster.",
    persistentResourceName=Field(STRING, "The cluster's full resource name.", required=True, same=same_resource),
    taskResourceUnavailableWaitTimeMs=Field(INTEGER, "How long a task waits for room on the cluster."),
    taskResourceUnavailableTimeoutBehavior=Field(
        Choice("FAIL FALL_BACK_TO_ON_DEMAND TASK_RESOURCE_UNAVAILABLE_TIMEOUT_BEHAVIOR_UNSPECIFIED"),
        "What a task does after that wait.",
        default="FAIL",
    ),
)
RUNTIME_CONFIG = Shape(
    "RuntimeConfig",
    "The settings of one pipeline run.",
    gcsOutputDirectory=Field(STRING, "The pipeline root, a `gs://` URI.", required=True),
    parameterValues=Field(MapOf(ANY), "The pipeline's parameters."),
    parameters=Field(MapOf(ANY), "Deprecated: use `parameterValues`."),
    inputArtifacts=Field(MapOf(ANY), "The pipeline's input artifacts."),
    failurePolicy=Field(
        Choice(
            "PIPELINE_FAILURE_POLICY_FAIL_SLOW PIPELINE_FAILURE_POLICY_FAIL_FAST PIPELINE_FAILURE_POLICY_UNSPECIFIED"
        ),
        "Whether other tasks go on after one fails.",
        default="PIPELINE_FAILURE_POLICY_FAIL_SLOW",
    ),
    defaultRuntime=Field(
        Shape(
            "DefaultRuntime",
            "Where tasks run.",
            persistentResourceRuntimeDetail=Field(RUNTIME_DETAIL, "The cluster to run on."),
        ),
        "Where tasks run.",
    ),
)
PIPELINE_JOB = Shape(
    "PipelineJob",
    "One run of a pipeline.",
    **_RESOURCE,
    pipelineJobId=Field(STRING, "A fixed ID. Leave it out: the ID of a deleted run is not free at once."),
    pipelineSpec=Field(ANY, "The compiled pipeline, as an object or as the compiler's YAML or JSON text."),
    templateUri=Field(STRING, "Where the service fetches the pipeline, when there is no `pipelineSpec`."),
    runtimeConfig=Field(RUNTIME_CONFIG, "The pipeline root, parameters and cluster.", required=True),
    serviceAccount=Field(STRING, "The account that tasks run as."),
    **NETWORKING,
    preflightValidations=Field(BOOLEAN, "Validates each component before the run."),
    pipelineTaskRerunConfigs=Field(ListOf(ANY), "Which tasks of an earlier run to repeat."),
    **outputs("endTime jobDetail scheduleName templateMetadata originalPipelineJobId"),
)

RAY = ("resourceRuntimeSpec", "raySpec")  # where a persistent resource holds its RAY_SPEC
