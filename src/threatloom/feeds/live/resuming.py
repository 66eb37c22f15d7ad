"""A file on its way to the disk, which a later attempt or a later sync can finish."""

import re
from collections.abc import Callable
from pathlib import Path

from httpx import Headers, Response

from threatloom.feeds.live.addresses import public
from threatloom.feeds.live.client import PassingError, body

MAX_FILE_BYTES = 8 * 1024**3


class Partial:
    def __init__(self, stem: Path) -> None:
        self.path = stem.with_suffix(".part")
        self._validator = stem.with_suffix(".validator")

    def offset(self) -> int:
        """Where to resume. The last byte is asked for again, so that even a whole file has a range to confirm."""
        if not (self._validator.exists() and self.path.exists()):
            return 0
        return max(self.path.stat().st_size - 1, 0)

    def resume_headers(self) -> dict[str, str]:
        if not (offset := self.offset()):
            return {}
        return {"Range": f"bytes={offset}-", "If-Range": self._validator.read_text(), "Accept-Encoding": "identity"}

    def receive(self, response: Response, progress: Callable[[int, int | None], None]) -> None:
        start, total = self._begin(response) if response.status_code == 200 else self._continue(response)
        with self.path.open("ab") as file:
            file.truncate(start)
            done = start
            for chunk in body(response, MAX_FILE_BYTES, start):
                done += file.write(chunk)
                progress(done, total)
        if total is None:
            progress(done, done)
        elif done != total:
            raise PassingError(f"{public(response.url)} was cut short at {done} of {total} bytes")

    def discard(self) -> None:
        self._validator.unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)

    def _begin(self, response: Response) -> tuple[int, int | None]:
        self.discard()
        headers = response.headers
        if "Content-Encoding" in headers:  # its length and ranges count other bytes than those that are saved
            return 0, None
        if validator := _strong_validator(headers):
            self._validator.write_text(validator)
        return 0, int(headers["Content-Length"]) if "Content-Length" in headers else None

    def _continue(self, response: Response) -> tuple[int, int]:
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        # Some servers honour Range and ignore If-Range, which would splice two versions of the file.
        same_file = _strong_validator(response.headers) in ("", self._validator.read_text())
        if not span or int(span[1]) != self.offset() or not same_file:
            self.discard()
            raise PassingError(f"{public(response.url)} could not be resumed")
        return int(span[1]), int(span[2])


def validators(headers: Headers) -> dict[str, str]:
    """The headers that ask whether a file is still as it was in this answer."""
    found = {"If-None-Match": headers.get("ETag", "")}
    if headers.get("Last-Modified") != headers.get("Date"):  # else it could change again within the same second
        found["If-Modified-Since"] = headers.get("Last-Modified", "")
    return {name: value for name, value in found.items() if value and value.isascii()}


def _strong_validator(headers: Headers) -> str:
    return next((value for value in validators(headers).values() if not value.startswith("W/")), "")
