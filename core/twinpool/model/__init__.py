"""The words that every other part speaks in: values, types, findings, changes and kinds."""
