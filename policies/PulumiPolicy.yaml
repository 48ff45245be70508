description: Stops what Vertex AI and Azure Batch would refuse, and unapproved changes that destroy capacity.
runtime:
  name: python
  options:
    virtualenv: .venv # here a link to the project's; in a published pack the engine builds it
