"""Reading files by URL, with bounded retries: HTTP(S), and object stores through fsspec.

webdataset's openers run curl for whole shards, and its cache has neither locks nor checksums.
"""

import re
import time
import urllib.request
from collections.abc import Callable
from urllib.error import HTTPError

from dist_sstal.errors import UserError

PAUSES = (0, 0.1, 0.3, 1, 3, 10, 20)  # seconds before each attempt
TIMEOUT = 30  # seconds of silence
_URL = re.compile(r"[a-z][a-z0-9+]*://", re.IGNORECASE)
_SKIP_BYTES = 1 << 20


def is_url(location: object) -> bool:
    return isinstance(location, str) and bool(_URL.match(location))


def download(
    url: str, span: range | None = None, sound: Callable[[bytes], bool] = lambda _: True
) -> bytes:
    """The file at `url`, or the bytes in `span`. Raises FileNotFoundError if there is none."""
    get = _get_http if url.lower().startswith(("http://", "https://")) else _get_object
    for pause in PAUSES:
        time.sleep(pause)
        try:
            content = get(url, span)
        except FileNotFoundError, UserError:
            raise
        except PermissionError as error:
            raise UserError(f"{url} is refused: {error}. Check your access to it.") from error
        except Exception as error:  # each store has its own many errors for a broken connection
            cause = str(error) or type(error).__name__
            continue
        if (span is None or len(content) == len(span)) and sound(content):
            return content
        cause = "it is cut short or damaged"
    raise UserError(
        f"{url} could not be read in {len(PAUSES)} attempts: {cause}. "
        "Check the server and its copy, then run the same command again."
    )


def _get_http(url: str, span: range | None) -> bytes:
    headers = {"Range": f"bytes={span.start}-{span.stop - 1}"} if span else {}
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, None, headers), timeout=TIMEOUT)
    except HTTPError as error:
        error.close()
        lasting = {401: PermissionError, 403: PermissionError, 404: FileNotFoundError}
        raise lasting.get(error.code, ConnectionError)(str(error)) from error
    with reply:
        if span is None:
            return reply.read()
        if reply.status != 206:  # the server knows no ranges, and sends from the start
            for done in range(0, span.start, _SKIP_BYTES):
                reply.read(min(_SKIP_BYTES, span.start - done))
        return reply.read(len(span))


def _get_object(url: str, span: range | None) -> bytes:
    import fsspec

    try:
        store, path = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise UserError(
            f"{url} cannot be opened: {error}. s3:// needs s3fs, gs:// gcsfs, and az:// adlfs."
        ) from error
    return store.cat_file(path, start=span.start, end=span.stop) if span else store.cat_file(path)
