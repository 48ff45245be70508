import * as pulumi from "@pulumi/pulumi";
import * as twinpool from "@pulumi/twinpool";

const config = new pulumi.Config();
const base = new twinpool.Foundation("base");
const research = new twinpool.Cluster("research", {
    approveReplace: config.get("approveReplace"),
    pools: {
        main: { machineType: config.get("machineType") ?? "n1-standard-8", replicaCount: 2 },
    },
    workloads: {
        train: {
            serviceAccount: base.serviceAccountEmail,
            workerPoolSpecs: [{ pool: "main", containerSpec: { imageUri: "example/trainer:1.0" } }],
        },
    },
    batch: { resourceGroupName: base.resourceGroupName, accountName: base.accountName, standby: true },
});

export const cluster = research.persistentResourceName;
export const job = research.jobSpecs.apply((specs) => specs["train"]);
