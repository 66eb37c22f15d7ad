"""The failures that a user can act on. Each message says what failed, on which input, and what to try."""


class ThreatloomError(Exception):
    """An operation could not be done."""


class InputError(ThreatloomError):
    """A file, name or option that the user gave is wrong."""


class NotFoundError(InputError):
    """No single node answers to a name. `suggestions` holds the ids of the nearest ones."""

    def __init__(self, message: str, suggestions: list[str]) -> None:
        super().__init__(message)
        self.suggestions = suggestions


class BusyError(ThreatloomError):
    """Another process is writing to the graph."""


class DownloadError(ThreatloomError):
    """A server could not be reached, or did not give what was asked for."""
