"""An exception for each kind of trouble that the command line has an exit code for."""

from pathlib import Path


class Error(Exception):
    """The base of all. Its text has the place and the remedy, where they are known."""

    path: Path | None = None
    line: int | None = None


class UsageError(Error, ValueError):
    """A wrong argument or configuration, or a file that is not there."""


class DataError(Error, ValueError):
    """Input that cannot be read, or a word or id that the model does not have."""


class DamagedError(Error):
    """An artifact fails its checks."""


class GateError(Error):
    """A build failed a gate. `path` is the folder of the artifacts, which were not published."""


class TryAgainError(Error):
    """Another build holds the lock."""


class SystemFailure(Error):
    """The machine or the cluster failed: a full disk, a folder that cannot be written, workers that keep dying."""


_KINDS = {
    "Usage": UsageError,
    "Data": DataError,
    "Damaged": DamagedError,
    "Gate": GateError,
    "TryAgain": TryAgainError,
    "Failure": SystemFailure,
}


def of_kind(kind: str, message: str, path: Path | None, line: int | None) -> Error:
    error = _KINDS[kind](message)
    error.path, error.line = path, line
    return error
