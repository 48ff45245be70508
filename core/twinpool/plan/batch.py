"""One Vertex AI pool as an Azure Batch pool."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from twinpool.catalog.hardware import Catalog, Image, VmSize
from twinpool.model.findings import ERROR, Finding
from twinpool.model.marks import SIZE_MARK
from twinpool.model.values import (
    UNKNOWN,
    Body,
    Path,
    Undecided,
    attempt,
    dig,
    has_secret,
    has_unknown,
    known,
    merge,
    pick,
    present,
)
from twinpool.plan.roles import Role, is_private_on_google, registry_of, roles_of, workers_on
from twinpool.plan.sizes import Hardware, NoTwin, choose_size, translate_partition
from twinpool.schema.batch import BATCH_POOL, BATCH_TARGETS
from twinpool.schema.vertex import RAY

VM = ("deploymentConfiguration", "virtualMachineConfiguration")
MAX_OS_DISK_GB = 4095
_IMAGE_IDS = ("id", "sharedGalleryImageId", "communityGalleryImageId")
_MARKETPLACE = ("publisher", "offer", "sku")


def hardware_of(machine_spec: Body, catalog: Catalog) -> Hardware:
    name, accelerator = known(machine_spec.get("machineType", UNKNOWN)), known(machine_spec.get("acceleratorType"))
    count = known(machine_spec.get("acceleratorCount", 0))
    machine = catalog.machines.get(name)
    if machine and machine.fixed_accelerator and "gpuPartitionSize" in machine_spec:
        count = machine.fixed_accelerator[1]  # every GPU of the machine is partitioned, though the count says 1
    return Hardware(name, accelerator, count if accelerator else 0)


def has_secret_start(spec: Body, pool: str) -> bool:
    """Whether a part of the start task that partitioning would encode is secret. `spec` has its secrets marked."""
    task = merge(dig(spec, "batch", "startTask"), dig(spec, "pools", pool, "batch", "startTask"))
    return has_secret([dig(task, "commandLine"), dig(task, "userIdentity", "userName")])


class Twin:
    """Derives each input of the pool. One that needs an unknown value is unknown by itself."""

    def __init__(
        self,
        pool: Body,
        spec: Body,
        catalog: Catalog,
        size_mark: Any,
        findings: list[Finding],
        secret_start: bool = False,
    ) -> None:
        self.name: str = pool["id"]
        self.pool, self.spec, self.catalog, self.findings = pool, spec, catalog, findings
        self.size_mark, self.secret_start = size_mark, secret_start
        self.own: Body = spec["pools"][self.name].get("batch", {})
        self.given: Body = merge(spec.get("batch", {}), self.own)

    def body(self) -> Body:
        derived: dict[str, Callable[[], Any]] = {
            "vmSize": lambda: self.size_name,
            "deploymentConfiguration": self._deployment,
            "scaleSettings": lambda: self.scale_settings,
            "taskSlotsPerNode": lambda: self.slots,
            "interNodeCommunication": lambda: self.inter_node,
            "metadata": self._metadata,
            "mountConfiguration": self._mounts,
            "startTask": self._start_task,
        }
        return present(**pick(self.given, BATCH_POOL.fields) | {key: attempt(make) for key, make in derived.items()})

    def _refuse(self, rule: str, path: Path, message: str, fix: str) -> Undecided:
        finding = Finding(rule, ERROR, ("pools", self.name, *path), message, fix)
        if finding not in self.findings[-8:]:  # several inputs may ask the same question
            self.findings.append(finding)
        return Undecided()

    @cached_property
    def hardware(self) -> Hardware:
        return hardware_of(self.pool["machineSpec"], self.catalog)

    @cached_property
    def size_name(self) -> str:
        if "vmSize" in self.given:
            return str(known(self.given["vmSize"]))
        chosen_for, _, deployed = (self.size_mark if isinstance(self.size_mark, str) else "").rpartition("=")
        if chosen_for == str(self.hardware):
            return deployed  # a newer catalog or price never moves a deployed pool
        try:
            return choose_size(self.hardware, self.catalog).name
        except NoTwin as refusal:
            raise self._refuse("twin-size", ("machineType",), refusal.message, refusal.fix) from None

    @cached_property
    def size(self) -> VmSize | None:
        return self.catalog.size(self.size_name)

    @cached_property
    def partition(self) -> tuple[str, int] | None:
        """The MIG profile on Azure, and its instances on one GPU."""
        wanted = known(self.pool["machineSpec"].get("gpuPartitionSize"))
        if not wanted:
            return None
        try:
            if self.size is None:
                fix = "Add the size and its GPU to the catalog."
                raise NoTwin(f"The catalog does not know the GPUs of {self.size_name}, so it cannot cut them.", fix)
            translated = translate_partition(wanted, self.hardware.accelerator or "", self.size, self.catalog)
        except NoTwin as refusal:
            raise self._refuse("twin-partition", ("gpuPartitionSize",), refusal.message, refusal.fix) from None
        if translated is None:
            raise Undecided  # the partition rule names the valid sizes
        return translated

    @cached_property
    def slices(self) -> int | None:
        return int(self.size.gpu_count) * self.partition[1] if self.partition and self.size else None

    @cached_property
    def slots(self) -> int:
        return known(self.given["taskSlotsPerNode"]) if "taskSlotsPerNode" in self.given else self.slices or 1

    @cached_property
    def roles(self) -> list[Role]:
        workloads = sorted(self.spec.get("workloads", {}).items())
        return [role for name, workload in workloads for role in roles_of(name, workload) if role.pool == self.name]

    @cached_property
    def nodes_per_task(self) -> int:
        """The most nodes that one workload asks of this pool. Batch spans nodes only at one slot each."""
        counts: dict[str, int] = {}
        for name, worker in workers_on(self.name, self.spec.get("workloads", {})):
            counts[name] = counts.get(name, 0) + known(worker.get("replicaCount", 1))
        most = max(known(self.pool["machineSpec"].get("multihostGpuNodeCount", 1)), *counts.values(), 1)
        return most if most > 1 and self.slots == 1 else 1

    @cached_property
    def inter_node(self) -> Any:
        if "interNodeCommunication" in self.given:
            return self.given["interNodeCommunication"]
        return "Enabled" if self.nodes_per_task > 1 else None

    @cached_property
    def spot(self) -> bool:
        return bool(self.given.get("spot"))

    @cached_property
    def bounds(self) -> tuple[int, int]:
        scaling = known(self.pool.get("autoscalingSpec"))
        low = known(scaling.get("minReplicaCount") if scaling is not None else self.pool["replicaCount"])
        high = known(scaling.get("maxReplicaCount")) if scaling is not None else low
        if low is None or high is None or not 0 <= low <= high:
            if dig(self.spec, "vertex", "enabled") is not False:
                raise Undecided  # the Vertex AI rules report it
            path = ("replicaCount",) if scaling is None else ("autoscalingSpec",)
            raise self._refuse("cluster-spec", path, "The pool has no valid size.", "Give 0 <= minimum <= maximum.")
        return 0 if self.given.get("standby") else low, high

    @cached_property
    def stated_scale(self) -> Body | None:
        """The user's scale settings, if they state a size or a formula and do not merely tune the derived one."""
        for level in (self.own, self.given):
            given = known(level.get("scaleSettings", {}))
            stated = [
                form
                for form, keys in (("fixedScale", BATCH_TARGETS), ("autoScale", ("formula",)))
                if pick(known(given.get(form, {})), keys)
            ]
            if stated:
                return pick(self.given["scaleSettings"], stated)
        return None

    @cached_property
    def scale_settings(self) -> Body:
        if self.stated_scale:
            return self.stated_scale
        low, high = self.bounds
        if low == high:
            form, derived = "fixedScale", {BATCH_TARGETS[self.spot]: high, "nodeDeallocationOption": "TaskCompletion"}
        else:
            from twinpool.autoscale.generate import queue_formula

            slots, nodes = max(self.slots, 1), min(self.nodes_per_task, high)
            formula = queue_formula(
                minimum=low, maximum=high, slots_per_node=slots, spot=self.spot, nodes_per_task=nodes
            )
            form, derived = "autoScale", {"formula": formula, "evaluationInterval": "PT5M"}
        return {form: merge(derived, dig(self.given, "scaleSettings", form))}

    def _deployment(self) -> Body:
        given = known(dig(self.given, *VM)) or {}
        image = attempt(self._image, known(given.get("imageReference", {})))
        derived = {
            "imageReference": image,
            "nodeAgentSkuId": None if "nodeAgentSkuId" in given else attempt(self._agent, image),
            "containerConfiguration": attempt(self._containers, image, given),
            "osDisk": attempt(self._os_disk, given),
        }
        return {VM[1]: merge(present(**derived), given)}

    def _image(self, given: Body) -> Body:
        if pick(given, _IMAGE_IDS):
            return given
        named = self.catalog.gpu_of(self.size).image.split(":") if len(pick(given, _MARKETPLACE)) < 3 else ()
        return dict(zip(_MARKETPLACE, named, strict=False)) | {"version": "latest"} | given

    def _catalog_image(self, image: Body) -> Image | None:
        return self.catalog.images.get(":".join(known(image.get(part, "")) for part in _MARKETPLACE).lower())

    def _agent(self, image: Body) -> str:
        listed = self._catalog_image(image)
        if listed and listed.agent:
            return listed.agent
        message = f"No Batch node agent is known for the image {listed.name if listed else 'of this pool'}."
        fix = "Give imageReference and nodeAgentSkuId, or leave the pool out of Batch with `batch: {enabled: false}`."
        raise self._refuse("twin-image", ("batch", *VM, "nodeAgentSkuId"), message, fix)

    def _containers(self, image: Body, given: Body) -> Body | None:
        """Always on, as every Vertex AI job is a container: turning it on later would need an empty pool."""
        listed = self._catalog_image(image)
        if "containerConfiguration" not in given and listed and not listed.containers:
            return None
        images = attempt(lambda: sorted({known(role.image) for role in self.roles if self.can_pull(role.image)}))
        registries = attempt(lambda: list({each["registryServer"]: each for each in self._registries(images)}.values()))
        lists = {"containerImageNames": images, "containerRegistries": registries}
        return {"type": "DockerCompatible"} | {key: value for key, value in lists.items() if value != []}

    def _registries(self, images: list[str]) -> list[Body]:
        return [registry for image in images if (registry := self.identity_registry(image))]

    def identity_registry(self, image: str) -> Body | None:
        """An Azure Container Registry is read as the pool's identity."""
        if not registry_of(image).endswith(".azurecr.io"):
            return None
        identity = known(dig(self.given, "identity", "userAssignedIdentities"))
        return (
            {"registryServer": registry_of(image), "identityReference": {"resourceId": identity[0]}}
            if identity
            else None
        )

    def can_pull(self, image: Any) -> bool:
        """A prefetch that fails leaves the node unusable, so only images that it can read are fetched ahead."""
        if image is None:
            return False
        registries = known(dig(self.given, *VM, "containerConfiguration", "containerRegistries"))
        if any(known(each.get("registryServer", "")).lower() == registry_of(image) for each in registries or ()):
            return True
        if registry_of(image).endswith(".azurecr.io"):
            return registries is None and self.identity_registry(image) is not None
        return not is_private_on_google(image)

    def _os_disk(self, given: Body) -> Body | None:
        if known(dig(given, "osDisk", "ephemeralOSDiskSettings")) is not None:
            return None
        disk = self.pool["diskSpec"]

        def storage_type() -> str:
            if known(disk.get("bootDiskType")) == "pd-standard":
                return "Standard_LRS"
            features = self.size_name.lower().removeprefix("standard_").partition("_")[0]
            return "Premium_LRS" if "s" in features else "StandardSSD_LRS"  # only `s` sizes take premium disks

        size = attempt(lambda: min(known(disk.get("bootDiskSizeGb")), MAX_OS_DISK_GB))
        return {"diskSizeGB": size, "managedDisk": {"storageAccountType": attempt(storage_type)}}

    def _metadata(self) -> list[Body] | None:
        values = dict(sorted(self.spec.get("labels", {}).items()))
        if "vmSize" not in self.given:
            values[SIZE_MARK] = attempt(lambda: f"{self.hardware}={self.size_name}")
        given = known(self.given.get("metadata", []))
        taken = {known(item.get("name")) for item in given}
        return [
            *given,
            *({"name": name, "value": value} for name, value in values.items() if name not in taken),
        ] or None

    @cached_property
    def nfs_mounts(self) -> list[Body]:
        workers = [worker for _, worker in workers_on(self.name, dict(sorted(self.spec.get("workloads", {}).items())))]
        mounts: list[Body] = []
        for owner in [known(dig(self.spec, "vertex", *RAY)) or {}, *workers]:
            for mount in owner.get("nfsMounts", []):
                place = attempt(lambda m: known(m.get("mountPoint", "")).removeprefix("/mnt/nfs/").strip("/"), mount)
                source = attempt(lambda m: f"{m.get('server')}:{m.get('path')}", mount)
                if (derived := {"source": source, "relativeMountPath": place}) not in mounts:
                    mounts.append(derived)
        return mounts

    def _mounts(self) -> list[Body] | None:
        """The workloads' shares, except where the user mounts something else at the same place."""
        given = known(self.given.get("mountConfiguration", []))
        taken = [dig(kind, "relativeMountPath") for mount in given for _, kind in mount.items()]
        derived = [
            {"nfsMountConfiguration": each} for each in self.nfs_mounts if each["relativeMountPath"] not in taken
        ]
        return [*given, *derived] or None

    def _start_task(self) -> Any:
        own = self.given.get("startTask")
        if not (self.partition and self.size):
            return own
        if has_unknown(own):
            raise Undecided
        from twinpool.mig import start_task

        profile, instances = self.partition
        try:
            return start_task(
                profile=profile,
                instances_per_gpu=instances,
                gpus=int(self.size.gpu_count),
                user_task=own,
                secret=self.secret_start,
            )
        except ValueError as error:
            fix = "A partitioned pool has one start task, which sets up the slices and then runs yours."
            raise self._refuse("twin-partition", ("batch", "startTask"), str(error), fix) from None
