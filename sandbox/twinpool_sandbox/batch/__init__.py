"""Azure Batch: accounts and pools in Resource Manager, and jobs, tasks and nodes on the data plane."""
