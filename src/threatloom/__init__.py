"""Threatloom: what do I fix first, and why?"""

from threatloom.api import Threatloom
from threatloom.errors import BusyError, DownloadError, InputError, NotFoundError, ThreatloomError
from threatloom.release import __version__

__all__ = ["BusyError", "DownloadError", "InputError", "NotFoundError", "Threatloom", "ThreatloomError", "__version__"]
