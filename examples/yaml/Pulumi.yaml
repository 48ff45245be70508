name: training
description: One cluster on Vertex AI and its twin on Azure Batch, in YAML.
runtime: yaml

config:
  machineType: {type: string, default: n1-standard-8}
  approveReplace: {type: string, default: ""}

resources:
  base:
    type: twinpool:index:Foundation
  research:
    type: twinpool:index:Cluster
    properties:
      approveReplace: ${approveReplace}
      pools:
        main:
          machineType: ${machineType}
          replicaCount: 2
      workloads:
        train:
          serviceAccount: ${base.serviceAccountEmail}
          workerPoolSpecs:
            - pool: main
              containerSpec:
                imageUri: example/trainer:1.0
      batch:
        resourceGroupName: ${base.resourceGroupName}
        accountName: ${base.accountName}
        standby: true

outputs:
  cluster: ${research.persistentResourceName}
  job: ${research.jobSpecs["train"]}
