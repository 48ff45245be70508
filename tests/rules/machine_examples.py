"""Examples for the rules on Vertex AI's machines."""

# One example a line reads best as a table.
# ruff: noqa: E501

from tests.rules.subjects import CLUSTER, CPU, JOB, MACHINE, SERVING, SPEC, Example, machine, worker
from twinpool.model.findings import WARNING

A100S = MACHINE._replace(body=machine("a2-ultragpu-8g", "NVIDIA_A100_80GB", 8))
SLICED = A100S.set("acceleratorCount", 1).set("gpuPartitionSize", "1g.10gb")
SERVING_L4S = SERVING._replace(body=machine("g2-standard-48", "NVIDIA_L4", 4))
SERVING_SLICED = SERVING._replace(body=SLICED.body)
TPU_V2 = MACHINE._replace(body=machine("cloud-tpu", "TPU_V2", 8))
TPU_V5 = MACHINE._replace(body=machine("ct5lp-hightpu-4t", tpuTopology="2x2"))
GB200 = machine("a4x-highgpu-4g", "NVIDIA_GB200", 4)

POOL_SPEC = "resourcePools.0.machineSpec"
WORKER_SPEC = "workerPoolSpecs.0.machineSpec"
DISK = "workerPoolSpecs.0.diskSpec"
AFFINITY = f"{WORKER_SPEC}.reservationAffinity"
TPU_JOB = SPEC.set(WORKER_SPEC, TPU_V5.body)
SPOT = SPEC.set("scheduling.strategy", "SPOT")
RAY = CLUSTER.set("resourceRuntimeSpec.raySpec.imageUri", "example/ray")

ANY = {"reservationAffinityType": "ANY_RESERVATION"}
NONE = {"reservationAffinityType": "NO_RESERVATION"}
RESERVATION = "projects/example-ml/zones/us-central1-a/reservations/gpus"
KEY = "compute.googleapis.com/reservation-name"
SPECIFIC = {"reservationAffinityType": "SPECIFIC_RESERVATION", "key": KEY, "values": [RESERVATION]}
RESERVED = SPEC.set(AFFINITY, SPECIFIC)
RESERVED_JOB = JOB.set("jobSpec", RESERVED.body)

# fmt: off
EXAMPLES = [
    Example("machine-type", MACHINE, "machineType", "n1-standard-2", "n1-highmem-2"),
    Example("machine-type", MACHINE, "machineType", "n2d-standard-8", "n1-standard-4"),
    Example("machine-type", MACHINE, "machineType", "a3-edgegpu-8g", "n1-standard-4"),
    Example("machine-type", MACHINE, "machineType", "Standard_D4s_v5", "n1-standard-4"),
    Example("machine-type", MACHINE, "machineType", "z9-standard-16", "n1-standard-4", WARNING),
    Example("machine-type", TPU_V5, "machineType", "ct5p-hightpu-4t", "ct6e-standard-4t", WARNING),
    Example("accelerator-type", MACHINE, "acceleratorType", "NVIDIA_T4", "NVIDIA_TESLA_T4"),
    Example("accelerator-type", SERVING, "acceleratorType", "nvidia-tesla-t4", "NVIDIA_TESLA_T4"),
    Example("accelerator-type", MACHINE.set("machineType", "a9-highgpu-1g"), "acceleratorType", "NVIDIA_R100", "NVIDIA_B200", WARNING),
    Example("accelerator-pairing", MACHINE, "acceleratorCount", 0, 1),
    Example("accelerator-pairing", MACHINE, "acceleratorCount", -1, 1),
    Example("accelerator-pairing", SERVING, "acceleratorType", "ACCELERATOR_TYPE_UNSPECIFIED", "NVIDIA_TESLA_P4"),
    Example("accelerator-required", MACHINE._replace(body=CPU), "machineType", "g2-standard-8", "n2-standard-8", at="acceleratorType"),
    Example("accelerator-machine", A100S, "acceleratorType", "NVIDIA_TESLA_A100", "NVIDIA_A100_80GB"),
    Example("accelerator-machine", MACHINE, "machineType", "ct5lp-hightpu-1t", "n1-standard-4", at="acceleratorType"),
    Example("accelerator-machine", SERVING, "acceleratorType", "NVIDIA_L4", "NVIDIA_TESLA_V100"),
    Example("accelerator-machine", SERVING, "machineType", "e2-standard-2", "n1-standard-96", at="acceleratorType"),
    Example("accelerator-count", MACHINE, "acceleratorCount", 3, 4),
    Example("accelerator-count", MACHINE, "machineType", "n1-standard-32", "n1-standard-16", at="acceleratorCount"),
    Example("accelerator-count", A100S, "acceleratorCount", 1, 8),
    Example("accelerator-count", CLUSTER.set(POOL_SPEC, A100S.body), f"{POOL_SPEC}.acceleratorCount", 4, 8),
    Example("accelerator-count", RAY.set(POOL_SPEC, A100S.body), f"{POOL_SPEC}.acceleratorCount", 4, 8, WARNING),
    Example("accelerator-count", TPU_V2, "acceleratorCount", 48, 64),
    Example("accelerator-count", TPU_V2.set("acceleratorType", "TPU_V3"), "acceleratorCount", 16, 48),
    Example("accelerator-count", SERVING_L4S, "acceleratorCount", 8, 3),
    Example("accelerator-retired", MACHINE, "acceleratorType", "NVIDIA_TESLA_K80", "NVIDIA_TESLA_V100"),
    Example("accelerator-retired", SERVING, "acceleratorType", "NVIDIA_TESLA_P100", "NVIDIA_TESLA_T4"),
    Example("gpu-driver-version", MACHINE, "minGpuDriverVersion", "latest", "535.104.05"),
    Example("boot-disk-type", SPEC, f"{DISK}.bootDiskType", "pd-balanced", "pd-standard"),
    Example("boot-disk-size", SPEC, f"{DISK}.bootDiskSizeGb", 99, 100),
    Example("boot-disk-size", SPEC, f"{DISK}.bootDiskSizeGb", 64001, 64000),
    Example("boot-disk-size", SPEC, f"{DISK}.bootDiskSizeGb", -1, 0),
    Example("boot-disk-machine", SPEC, f"{DISK}.bootDiskType", "hyperdisk-balanced", "pd-ssd", WARNING),

    Example("partition-size", SLICED, "gpuPartitionSize", "1g.5gb", "3g.40gb"),
    Example("partition-size", SLICED, "gpuPartitionSize", "4g.40gb", "7g.80gb", WARNING),
    Example("partition-size", MACHINE, "gpuPartitionSize", "1g.10gb", ""),
    Example("partition-size", MACHINE._replace(body=CPU), "gpuPartitionSize", "1g.10gb", None),
    Example("partition-size", SERVING_SLICED, "gpuPartitionSize", "1g.18gb", "2g.20gb"),
    Example("partition-count", SLICED, "acceleratorCount", 8, 1),
    Example("partition-count", SERVING_SLICED, "acceleratorCount", 56, 1),
    Example("multihost-count", A100S, "multihostGpuNodeCount", -2, 2),
    Example("multihost-count", SLICED, "multihostGpuNodeCount", 2, 1, WARNING),
    Example("multihost-count", TPU_V5, "multihostGpuNodeCount", 2, 0, WARNING),
    Example("feature-unconfirmed", CLUSTER, POOL_SPEC, SLICED.body, A100S.body, WARNING, f"{POOL_SPEC}.gpuPartitionSize"),
    Example("feature-unconfirmed", CLUSTER, POOL_SPEC, TPU_V5.body, CPU, WARNING, f"{POOL_SPEC}.machineType"),
    Example("feature-unconfirmed", SPEC, f"{WORKER_SPEC}.multihostGpuNodeCount", 2, 1, WARNING),

    Example("tpu-topology", TPU_V5, "tpuTopology", "3x3", "16x16"),
    Example("tpu-topology", TPU_V5, "tpuTopology", None, "2x4"),
    Example("tpu-topology", TPU_V2, "tpuTopology", "2x2", None, WARNING),
    Example("tpu-topology", SERVING._replace(body=TPU_V5.body), "tpuTopology", "big", "1x4"),
    Example("tpu-accelerator", TPU_V5, "acceleratorType", "TPU_V5_LITEPOD", None, WARNING),
    Example("tpu-worker-pools", TPU_JOB, "workerPoolSpecs.1", worker(CPU), {}),
    Example("tpu-spot", SPOT.set(WORKER_SPEC, TPU_V5.body), f"{WORKER_SPEC}.tpuTopology", "2x4", "2x2", at="scheduling.strategy"),
    Example("tpu-spot", SPOT.set(WORKER_SPEC, TPU_V2.body), f"{WORKER_SPEC}.acceleratorCount", 32, 8, at="scheduling.strategy"),
    Example("ray-tpu", RAY, POOL_SPEC, TPU_V5.body, CPU, at=f"{POOL_SPEC}.machineType"),

    Example("pool-reservation", CLUSTER, f"{POOL_SPEC}.reservationAffinity", ANY, None),
    Example("pool-reservation", CLUSTER, f"{POOL_SPEC}.reservationAffinity", NONE, None, WARNING),
    Example("reservation-name", RESERVED, f"{AFFINITY}.key", "name", KEY),
    Example("reservation-name", RESERVED, f"{AFFINITY}.key", None, KEY),
    Example("reservation-name", RESERVED, f"{AFFINITY}.values", [], [RESERVATION]),
    Example("reservation-name", RESERVED, f"{AFFINITY}.values.0", "gpus", f"{RESERVATION}/reservationBlocks/one"),
    Example("reservation-name", SPEC.set(AFFINITY, ANY), f"{AFFINITY}.key", KEY, ""),
    Example("reservation-name", RESERVED_JOB, "location", "us-east1", "us-central1", WARNING, f"jobSpec.{AFFINITY}.values.0"),
    Example("job-reservation", SPEC.set("persistentResourceId", "train"), AFFINITY, ANY, NONE),
    Example("job-reservation", SPEC.set(WORKER_SPEC, A100S.body).set("scheduling.strategy", "FLEX_START"), AFFINITY, ANY, None),
    Example("job-reservation", SPOT, AFFINITY, ANY, None, WARNING),
    Example("reservation-required", SPEC.set(WORKER_SPEC, GB200), AFFINITY, NONE, SPECIFIC),
    Example("reservation-required", CLUSTER, POOL_SPEC, GB200, CPU, WARNING, f"{POOL_SPEC}.machineType"),
]
# fmt: on
