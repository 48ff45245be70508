"""The rules and the guard, applied to a cluster, a resource or a stack."""
