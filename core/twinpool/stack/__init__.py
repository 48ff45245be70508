"""A Pulumi stack: its files, its state and the engine that runs it."""
