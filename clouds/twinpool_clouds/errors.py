"""Why a call to either cloud failed."""


class Failure(Exception):
    """An operation failed for a reason that the message gives in full."""

    @property
    def passes(self) -> bool:
        """Whether the same request may well succeed in a moment."""
        return False


class Interrupted(Failure):
    """The wait ended, by timeout or by Ctrl-C, while the service went on."""


class Unreachable(Failure):
    """No answer came, so the service may or may not have acted."""

    @property
    def passes(self) -> bool:
        return True


def is_transient(error: BaseException) -> bool:
    return isinstance(error, Failure) and error.passes
