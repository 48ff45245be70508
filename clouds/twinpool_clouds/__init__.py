"""The only code that calls a cloud. It knows no Pulumi, so the provider and the command can share it."""
