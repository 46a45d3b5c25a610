"""`plain FOLDER [COPY]`: the seconds to read a folder's files with a checksum, and to copy them."""

import os
import sys
import time
from pathlib import Path

import xxhash


def read(folder: Path, copy: Path | None = None) -> None:
    buffer = memoryview(bytearray(1 << 20))
    with (copy or Path(os.devnull)).open("wb") as target:
        for path in sorted(folder.iterdir()):
            digest = xxhash.xxh3_64()
            with path.open("rb", buffering=0) as file:
                while size := file.readinto(buffer):
                    digest.update(buffer[:size])
                    target.write(buffer[:size])
        if copy:  # as pack does
            target.flush()
            os.fsync(target.fileno())


if __name__ == "__main__":
    began = time.perf_counter()
    read(*map(Path, sys.argv[1:]))
    print(time.perf_counter() - began)
