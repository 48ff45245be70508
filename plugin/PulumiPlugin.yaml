# The source plugin for `pulumi package add`. It is not at the root, whose requirements are the developer's.
runtime:
  name: python
  options:
    virtualenv: venv
