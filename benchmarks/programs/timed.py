"""`timed NAMES WORDS...` is `dist-sstal WORDS...`, noting how long each call of NAMES takes."""

import inspect
import json
import pkgutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.programs.clock import now
from dist_sstal.cli import main


def time_calls(name: str) -> list[float]:
    """Wrap `module:function`, and return the list that each call, or each `next`, adds to."""
    module, _, path = name.partition(":")
    holder, _, attribute = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{holder}")
    original: Callable[..., Any] = getattr(owner, attribute)
    seconds: list[float] = []

    def calling(*arguments: Any, **keywords: Any) -> Any:
        began = now()
        result = original(*arguments, **keywords)
        seconds.append(now() - began)
        return result

    def yielding(*arguments: Any, **keywords: Any) -> Iterator[Any]:
        began = time.perf_counter()  # waiting for the device here would stop it running ahead
        for item in original(*arguments, **keywords):
            seconds.append(time.perf_counter() - began)
            yield item
            began = time.perf_counter()

    setattr(owner, attribute, yielding if inspect.isgeneratorfunction(original) else calling)
    return seconds


if __name__ == "__main__":
    names, *words = sys.argv[1:]
    calls = {name: time_calls(f"dist_sstal.{name}") for name in names.split(",")}
    main(words)
    print(json.dumps(calls))
