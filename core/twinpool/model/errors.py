"""The one error that users see without a traceback."""


class InputError(Exception):
    """Input that cannot be used. The message names the cause and is safe to print."""
