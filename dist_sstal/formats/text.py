"""Reading users' text and JSON files within stated limits."""

import gc
import json
import unicodedata
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import pydantic

from dist_sstal.errors import UserError

MAX_BYTES = 512 << 20
MAX_LINES = 5_000_000
MAX_SECONDS = 1e8


def clean(name: str) -> str:
    """`name` without the differences that people cannot see."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").strip()


@lru_cache(1 << 14)  # a few names recur over millions of detections
def _name(text: str) -> str:
    name = clean(text)
    if not name or min(name) < " ":
        raise ValueError("a name should be one line of text")
    return name


Name = Annotated[str, pydantic.Field(coerce_numbers_to_str=True), pydantic.AfterValidator(_name)]
Seconds = Annotated[pydantic.FiniteFloat, pydantic.Field(ge=-MAX_SECONDS, le=MAX_SECONDS)]
Positive = Annotated[pydantic.FiniteFloat, pydantic.Field(gt=0)]


def read_text(path: Path, characters: int | None = None) -> str:
    """All of a file, or its first `characters`."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB. Split it.")
    not_text = UserError(f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").')
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(characters)
    except UnicodeDecodeError as error:
        raise not_text from error
    if "\0" in text:
        raise not_text
    return text


def read_lines(path: Path) -> list[str]:
    text = read_text(path).rstrip()
    if text.count("\n") >= MAX_LINES:
        raise UserError(f"{path} is over the limit of {MAX_LINES:,} lines. Split it.")
    return text.split("\n") if text else []


def read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise UserError(f"{path} has the key {key!r} twice in one object. Keep one.")
        return fields

    gc.disable()  # JSON has no cycles, and looking for them takes longer than parsing it
    try:
        return json.loads(read_text(path), object_pairs_hook=without_repeats)
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON. {error}. Mend it there.") from error
    except RecursionError as error:
        raise UserError(f"{path} is nested too deeply; no form needs over ten levels.") from error
    finally:
        gc.enable()


def checked[T](form: pydantic.TypeAdapter[T], value: Any, where: object, expected: str) -> T:
    """`value` in the given form, or a refusal that names the first key at fault."""
    try:
        return form.validate_python(value)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        keys = "".join(f"[{key!r}]" for key in fault["loc"])
        found = "" if isinstance(fault["input"], dict | list) else f", not {fault['input']!r:.60}"
        place = f"{where}, at {keys}" if keys else where
        raise UserError(f"{place}: {fault['msg']}{found}. Expected {expected}.") from error
