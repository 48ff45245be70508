"""YAML and JSON, read within limits and with the line of each value."""
