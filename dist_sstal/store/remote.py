"""Reading files by URL, with bounded retries: HTTP(S), and object stores through fsspec.

webdataset's openers run curl for whole shards, and its cache has neither locks nor checksums.
urllib3 logs each URL with its signature, and its retries miss a reply that ends early in silence.
"""

import posixpath
import re
import shutil
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from os import PathLike, fspath
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.error import HTTPError
from urllib.parse import quote, unquote

from dist_sstal.errors import UserError

PAUSES = (0, 0.1, 0.3, 1, 3, 10, 20)  # seconds before each attempt
TIMEOUT = 30  # seconds of silence
_IN_MEMORY, _CHUNK = 512 << 20, 1 << 20  # bytes
_URL = re.compile(r"[a-z][a-z0-9+]*://", re.IGNORECASE)
_PARTS = re.compile(
    r"(?P<scheme>.*?(?:://|\bhttps?:/(?!/)))"  # a Path keeps only one of the slashes
    r"(?:(?P<login>[^/?#]*|[^/?#:@\[]*:(?!\d+/).*?)@)?"  # a password may hold any sign
    r"(?P<address>[^?#]*)(?P<query>\?[^#]*)?(?:#.*)?",
    re.IGNORECASE | re.DOTALL,
)


class Url:
    """A URL that keeps its login and query to itself: as text, it has neither."""

    def __init__(self, text: str) -> None:
        parts = _PARTS.fullmatch(text)
        assert parts is not None
        self._scheme, self._login, self._address, self._query = parts.groups("")
        self._address = self._address.rstrip("/")
        self.is_http = "http" in self._scheme.lower()
        if self._login and ":" not in self._login and not self.is_http:  # Azure's container@account
            self._login, self._address = "", f"{self._login}@{self._address}"

    def __repr__(self) -> str:
        return self._scheme + self._address

    def __truediv__(self, relative: str) -> Url:
        """Another file of the same host, under the same login and signature."""
        host, _, path = self._address.partition("/")
        step = quote(relative) if self.is_http else relative
        return Url(self._whole(host + posixpath.normpath(posixpath.join("/", path, step))))

    @property
    def has_secrets(self) -> bool:
        return bool(self._login or self._query)

    def copy_into(self, out: IO[bytes], span: range | None) -> None:
        """One attempt. Its errors may quote the secrets."""
        (self._copy_by_http if self.is_http else self._copy_object)(out, span)

    def scrubbed(self, text: str) -> str:
        """A library's message without this URL's secrets."""
        values = [pair.rpartition("=")[2] for pair in self._query[1:].split("&")]
        secrets = [self._query, self._login, self._login.partition(":")[2]]
        for secret in filter(None, [*secrets, *(value for value in values if len(value) > 3)]):
            text = text.replace(secret, "...").replace(unquote(secret), "...")
        return text

    def _whole(self, address: str) -> str:
        return f"{self._scheme}{self._login and f'{self._login}@'}{address}{self._query}"

    def _copy_by_http(self, out: IO[bytes], span: range | None) -> None:
        logins = urllib.request.HTTPPasswordMgrWithPriorAuth()
        if self._login:  # for this host and port alone, wherever a redirect leads
            user, _, password = map(unquote, self._login.partition(":"))
            host = self._scheme + self._address.partition("/")[0]
            logins.add_password(None, host, user, password, is_authenticated=True)
        handlers = [urllib.request.HTTPBasicAuthHandler(logins)] if self._login else []
        headers = {"Range": f"bytes={span.start}-{span.stop - 1}"} if span else {}
        request = urllib.request.Request(f"{self}{self._query}", None, headers)
        try:
            reply = urllib.request.build_opener(*handlers).open(request, timeout=TIMEOUT)
        except HTTPError as error:
            error.close()
            lasting = {401: PermissionError, 403: PermissionError, 404: FileNotFoundError}
            raise lasting.get(error.code, ConnectionError)(str(error)) from error
        with reply:
            if span is None:
                shutil.copyfileobj(reply, out, _CHUNK)
                if reply.length:
                    raise ConnectionError("it is cut short")
                return
            if reply.status != 206:  # the server knows no ranges, and sends from the start
                for done in range(0, span.start, _CHUNK):
                    reply.read(min(_CHUNK, span.start - done))
            out.write(reply.read(len(span)))

    def _copy_object(self, out: IO[bytes], span: range | None) -> None:
        import fsspec

        try:
            store, path = fsspec.url_to_fs(self._whole(self._address))
        except (ImportError, ValueError) as error:
            raise UserError(
                f"{self} cannot be opened: {error}. s3:// needs s3fs, gs:// gcsfs, and az:// adlfs."
            ) from error
        if span:
            out.write(store.cat_file(path, start=span.start, end=span.stop))
        else:
            with store.open(path) as file:
                shutil.copyfileobj(file, out, _CHUNK)


type Place = Path | Url


def is_url(location: object) -> bool:
    return isinstance(location, str) and bool(_URL.match(location))


def without_secrets(location: str) -> str:
    """A URL without its `user:password@` and its query, fit to store and show. A path as it is."""
    return str(Url(location)) if _PARTS.fullmatch(location) else location


def place_of(location: str | PathLike[str]) -> Place:
    text = fspath(location)
    if is_url(text):
        return Url(text)
    if (shown := without_secrets(text)) != text and not Path(text).exists():
        raise UserError(f"{shown} is neither a path nor a URL. Give the URL alone, as text.")
    return Path(text)


def download(
    url: Url, span: range | None = None, sound: Callable[[bytes], bool] = lambda _: True
) -> bytes:
    """The file at `url`, or the bytes in `span`. Raises FileNotFoundError if there is none."""
    out = BytesIO()
    _fetch(url, out, span, lambda: (not span or out.tell() == len(span)) and sound(out.getvalue()))
    return out.getvalue()


@contextmanager
def opened(place: Place) -> Iterator[IO[bytes]]:
    """A whole file to read and seek in. One that comes by URL is kept only that long."""
    if isinstance(place, Path):
        with place.open("rb") as file:
            yield file
    else:
        with SpooledTemporaryFile(_IN_MEMORY) as copy:
            _fetch(place, copy, None, lambda: True)
            copy.seek(0)
            yield copy


def _fetch(url: Url, out: IO[bytes], span: range | None, sound: Callable[[], bool]) -> None:
    """Errors are raised outside `except`, so that they carry none that quotes a secret."""
    for pause in PAUSES:
        time.sleep(pause)
        out.seek(0)
        out.truncate()
        try:
            url.copy_into(out, span)
            if sound():
                return
            raise ConnectionError("it is cut short or damaged")
        except Exception as error:  # each store has its own many errors for a broken connection
            kind, cause = type(error), url.scrubbed(str(error)) or type(error).__name__
        if issubclass(kind, FileNotFoundError):
            raise FileNotFoundError(f"{url} does not exist.")
        if issubclass(kind, PermissionError):
            raise UserError(f"{url} is refused: {cause}. Check your access to it.")
        if issubclass(kind, UserError):
            raise UserError(cause)
    raise UserError(
        f"{url} could not be read in {len(PAUSES)} attempts: {cause}. "
        "Check the server and its copy, then run the same command again."
    )
