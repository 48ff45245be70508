"""Azure Batch, through Microsoft's SDKs. Each is imported when it is first needed."""
