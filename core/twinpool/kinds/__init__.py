"""The kinds of resource that twinpool judges: one table, and one file for the logic of each."""
