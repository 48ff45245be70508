name: training
description: One cluster on Vertex AI and its twin on Azure Batch, in TypeScript.
runtime: nodejs
