"""Reading parts of a file on a web server that may be slow, busy or down."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated
from urllib.parse import unquote, urlsplit, urlunsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from pipeline.errors import PipelineError
from pipeline.progress import notice
from pipeline.settings import Count, NonNegative, Positive, Rule

_CHUNK = 1 << 18
_LONGEST_BACKOFF_S = 60
_LONGEST_RETRY_AFTER_S = 3600
_PASSING = {408, 429, 500, 502, 503, 504}


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def is_whole_url(location: str) -> bool:
    try:
        parts = urlsplit(location)
        return is_url(location) and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    # Folders on other servers, tried in turn for a file of the same name.
    mirrors: tuple[Annotated[str, Rule("http or https URLs", is_whole_url)], ...] = ()
    connections: Count = 8
    attempts: Count = 8  # in a row without gaining a byte
    backoff_s: NonNegative = 1.0  # doubles with each
    timeout_s: Positive = 60.0


class NotFoundError(PipelineError):
    """The server answers, but has no such file."""


class _PassingError(Exception):
    """A fault that may be gone after `wait_s`."""

    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


def public(url: str) -> str:
    """The URL without its password or signature. A path stays as it is."""
    if not is_url(url):
        return url
    scheme, host, path, *_ = urlsplit(url)
    return urlunsplit((scheme, host.rpartition("@")[2], path, "", ""))


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path).rpartition("/")[2]


def within(folder: str, name: str) -> str:
    parts = urlsplit(folder)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{name}").geturl()


def sibling(url: str, name: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=f"{parts.path.rpartition('/')[0]}/{name}").geturl()


class Web:
    """One pool of connections, shared by threads."""

    def __init__(self, settings: WebSettings) -> None:
        self.settings = settings

    @cached_property
    def session(self) -> requests.Session:
        session = requests.Session()
        session.headers["Accept-Encoding"] = "identity"  # offsets count the file's own bytes
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(pool_maxsize=self.settings.connections))
        return session

    def candidates(self, url: str) -> Sequence[str]:
        return [url, *(within(base, file_name(url)) for base in self.settings.mirrors)]

    def open(self, url: str) -> Remote:
        """The file at `url`, or at the first mirror that has it."""
        faults = []
        for candidate in self.candidates(url):
            try:
                return Remote(self, candidate)
            except PipelineError as fault:
                faults.append(fault)
        raise combine(faults)


def combine(faults: list[PipelineError]) -> PipelineError:
    absent = all(isinstance(fault, NotFoundError) for fault in faults)  # an outage is no absence
    return (NotFoundError if absent else PipelineError)("; ".join(map(str, faults)))


class Remote:
    """A file on a server. ETags are ignored, as NYU's change; callers check content."""

    size: int | None  # None where the server does not say
    serves_ranges: bool

    def __init__(self, web: Web, url: str) -> None:
        self.web, self.url = web, url
        failures = 0
        while True:
            try:
                with self._get(0, 1) as response:
                    self.serves_ranges = response.status_code == 206
                    self.size = _extent(response)[1]
                    if self.serves_ranges:
                        response.raw.drain_conn()
                    return
            except (_PassingError, requests.RequestException) as fault:
                self._back_off(failures := failures + 1, fault)

    def read(self, start: int, stop: int) -> bytes:
        return b"".join(self.chunks(start, stop))

    def chunks(self, start: int, stop: int | None) -> Iterator[bytes]:
        """Bytes `start` to `stop`. After a fault, it goes on from the last one received."""
        failures = 0
        while stop is None or start < stop:
            try:
                with self._get(start, stop) as response:
                    position = self._check_extent(response, start)
                    while chunk := response.raw.read1(_CHUNK):
                        wanted = chunk[start - position :] if position < start else chunk
                        position += len(chunk)
                        if wanted:
                            start, failures = position, 0
                            yield wanted
                if stop is None:
                    return
                if start < stop:
                    raise _PassingError("the answer ended early")
            except (_PassingError, requests.RequestException, HTTPError) as fault:
                self._back_off(failures := failures + 1, fault)

    def _get(self, start: int, stop: int | None) -> requests.Response:
        response = self.web.session.get(
            self.url,
            headers={"Range": f"bytes={start}-{'' if stop is None else stop - 1}"},
            stream=True,
            timeout=self.web.settings.timeout_s,
        )
        status = response.status_code
        is_page = response.headers.get("Content-Type", "").startswith("text/html")
        if status == 206 or (status == 200 and not is_page):
            return response
        response.close()
        if status == 200:
            raise _PassingError("the server sent a web page in place of the file")
        if status in _PASSING:
            raise _PassingError(f"HTTP {status}", _retry_after(response))
        error = NotFoundError if status in (404, 410) else PipelineError
        raise error(f"cannot get {public(self.url)}: HTTP {status}")

    def _check_extent(self, response: requests.Response, start: int) -> int:
        first, size = _extent(response)
        if self.serves_ranges and (response.status_code != 206 or first != start):
            raise _PassingError("the server did not send the range that was asked for")
        if size != self.size:
            raise _PassingError(f"the file's size changed from {self.size} to {size} bytes")
        return first

    def _back_off(self, failures: int, fault: Exception) -> None:
        settings = self.web.settings
        # A library's message may hold the whole URL, so only its kind is shown.
        cause = str(fault) if isinstance(fault, _PassingError) else type(fault).__name__
        asked_s = fault.wait_s if isinstance(fault, _PassingError) else 0
        if asked_s > _LONGEST_RETRY_AFTER_S:
            raise PipelineError(f"{public(self.url)}: the server asks to wait {asked_s:.0f} s")
        if failures >= settings.attempts:
            raise PipelineError(
                f"cannot get {public(self.url)} in {failures} attempts: {cause}; check the "
                "network and run again, or name a local copy in params.yaml"
            )
        wait_s = max(asked_s, min(settings.backoff_s * 2 ** (failures - 1), _LONGEST_BACKOFF_S))
        if wait_s >= 4:
            notice(f"{public(self.url)}: {cause}; trying again in {wait_s:.0f} s")
        time.sleep(wait_s)


def _extent(response: requests.Response) -> tuple[int, int | None]:
    """The offset of the answer's first byte, and the size of the whole file."""
    if response.status_code == 200:
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None
    found = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
    if not found:
        raise _PassingError("the server did not say which range it sent")
    return int(found[1]), int(found[2])


def _retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
