"""HTTP requests: redirects, credentials, and how long to keep trying."""

from base64 import b64encode
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx
import msgspec
from httpx import URL, Response
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from threatloom.errors import DownloadError
from threatloom.feeds.live import clock
from threatloom.feeds.live.addresses import is_same_host, public
from threatloom.release import __version__

T = TypeVar("T")

ATTEMPTS = 6
"""The waits between them, 1 to 16 s, together outlast NVD's 30 s window of throttling."""
ATTEMPTS_IF_SILENT = 2
"""For a host that has not answered once: it is more likely firewalled than busy."""
FAILURES_BEFORE_HASTE = 3
"""After this many requests in a row have used up their attempts, the host gets one attempt for each."""
MAX_RETRY_AFTER = 120
MAX_REDIRECTS = 10
MAX_READ_BYTES = 64 * 1024**2
TIMEOUT = httpx.Timeout(30, connect=4)


class RefusedError(DownloadError):
    """An answer that asking again would not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class MisshapenError(DownloadError):
    """An answer that is not what was asked for, such as an error page."""


class PassingError(DownloadError):
    """A failure that may be over by the next attempt."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Terms:
    """What one service asks of its clients."""

    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Headers that no other host may see."""
    wait_turn: Callable[[], None] = lambda: None
    busy: frozenset[int] = frozenset({408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
    check_address: Callable[[URL], None] = lambda _: None
    """Raises for an address that may not be asked, be it the first or one that a redirect leads to."""


NO_TERMS = Terms()


class Client:
    """Lasts for one sync, and learns during it which hosts are not worth waiting for."""

    def __init__(self) -> None:
        headers = {"User-Agent": f"threatloom/{__version__}", "Accept-Encoding": "gzip"}
        self._http = httpx.Client(timeout=TIMEOUT, headers=headers)
        self._answered: set[bytes] = set()
        self._silent: dict[bytes, str] = {}
        self._failures: Counter[bytes] = Counter()

    def close(self) -> None:
        self._http.close()

    def read(self, url: URL, terms: Terms = NO_TERMS) -> bytes:
        """A small file, whole."""
        return self.get(url, lambda response: b"".join(body(response, MAX_READ_BYTES)), terms=terms)

    def read_json(self, url: URL, shape: type[T], what: str, terms: Terms = NO_TERMS) -> T:
        return decode(self.read(url, terms), shape, f"{public(url)} does not describe {what}")

    def get(
        self,
        url: URL,
        receive: Callable[[Response], T],
        headers: Callable[[], dict[str, str]] = dict,
        terms: Terms = NO_TERMS,
    ) -> T:
        """Ask until `receive` has dealt with an answer. `headers` is called anew for each attempt."""
        host = url.netloc
        if host in self._silent:
            raise DownloadError(self._silent[host])
        retrying = Retrying(
            retry=retry_if_exception_type(PassingError),
            stop=lambda state: state.attempt_number >= self._attempts(host),
            wait=_backoff,
            sleep=clock.sleep,
            reraise=True,
        )
        try:
            received: T = retrying(self._attempt, url, receive, headers, terms)
        except PassingError as error:
            self._failures[host] += 1
            if host not in self._answered:
                self._silent[host] = str(error)
            raise
        self._failures[host] = 0
        return received

    def _attempts(self, host: bytes) -> int:
        if host not in self._answered:
            return ATTEMPTS_IF_SILENT
        return ATTEMPTS if self._failures[host] < FAILURES_BEFORE_HASTE else 1

    def _attempt(
        self, url: URL, receive: Callable[[Response], T], headers: Callable[[], dict[str, str]], terms: Terms
    ) -> T:
        terms.wait_turn()
        try:
            with closing(self._follow(url, headers(), terms)) as response:
                _check(url, response, terms)
                return receive(response)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            host = error.request.url.netloc.decode()
            raise PassingError(f"cannot reach {host} ({error}); check the network and HTTPS_PROXY") from error
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, UnicodeError) as error:
            raise DownloadError(f"{public(url)} leads to an address that cannot be used") from error
        except (httpx.TransportError, httpx.DecodingError) as error:
            if not isinstance(error, httpx.TimeoutException):  # a host that drops a connection is at least there
                self._answered.add(url.netloc)
            raise PassingError(f"{public(url)} was cut short ({error})") from error

    def _follow(self, url: URL, headers: dict[str, str], terms: Terms) -> Response:
        # Redirects are followed here because httpx would carry an API key's header to any host.
        secrets = dict(terms.secrets)
        if url.userinfo:
            secrets["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
        target = url
        for _ in range(MAX_REDIRECTS + 1):
            terms.check_address(target)
            sent = headers | secrets if is_same_host(url, target) else headers
            # httpx logs each address in full, so the password travels only as a header
            request = self._http.build_request("GET", target.copy_with(userinfo=b""), headers=sent)
            response = self._http.send(request, stream=True)
            self._answered.add(target.netloc)
            if not response.next_request:
                return response
            response.close()
            target = response.next_request.url
        raise DownloadError(f"{public(url)} redirects more than {MAX_REDIRECTS} times")


def body(response: Response, limit: int, held: int = 0) -> Iterator[bytes]:
    """The decoded bytes of an answer, which with those already `held` may not pass `limit`."""
    too_large = DownloadError(f"{public(response.url)} is larger than the limit of {limit >> 20} MiB")
    if held + int(response.headers.get("Content-Length", 0)) > limit:
        raise too_large
    for chunk in response.iter_bytes():
        held += len(chunk)
        if held > limit:
            raise too_large
        yield chunk


def decode(content: bytes, shape: type[T], fault: str) -> T:
    try:
        return msgspec.json.decode(content.removeprefix(BOM_UTF8), type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MisshapenError(f"{fault}: {error}") from error


def http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _check(url: URL, response: Response, terms: Terms) -> None:
    status, asked = response.status_code, response.request.headers
    if (
        status == 200
        or (status in (206, 416) and "Range" in asked)
        or (status == 304 and ("If-None-Match" in asked or "If-Modified-Since" in asked))
    ):
        return
    message = f"{public(url)} answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if reason := response.headers.get("message"):  # the only place where NVD says what was wrong
        for secret in terms.secrets.values():
            reason = reason.replace(secret.removeprefix("Bearer "), "***")
        message += f": {reason}"
    if status not in terms.busy:
        raise RefusedError(message, status)
    wait = _retry_after(response.headers.get("Retry-After", ""))
    if wait > MAX_RETRY_AFTER:
        raise DownloadError(f"{message}, and asks for a pause of {wait:.0f} s; sync again later")
    raise PassingError(message, wait)


def _retry_after(text: str) -> float:
    if text.isdecimal():
        return float(text)
    moment = http_date(text)
    return (moment - clock.now()).total_seconds() if moment else 0


def _backoff(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(wait_exponential()(state), error.retry_after if isinstance(error, PassingError) else 0)
