"""Expected failures. Each message names the cause and what to do, and holds no secret."""

__all__ = ["BuildError", "IbiError", "InputError", "LinkError"]


class IbiError(Exception):
    """A failure that the command line reports in one message."""

    exit_status = 2


class InputError(IbiError):
    """A wrong call, or a file or value that cannot be used."""


class BuildError(IbiError):
    """A missing tool, or a download or build that failed."""


class LinkError(IbiError):
    """The board gave no answer, or the link to it failed."""

    exit_status = 3
