"""Reading every shard as the tar file that it is, and comparing it with the index."""

import tarfile

import numpy as np
import orjson
import xxhash
from tqdm import tqdm

from dist_sstal.errors import UserError, some_of
from dist_sstal.store.manifest import REPACK
from dist_sstal.store.reader import PackedData
from dist_sstal.store.remote import opened


def verify_shards(data: PackedData) -> None:
    """Refuse damaged data, naming every shard at fault."""
    shards = tqdm(data.manifest.shards, "Verifying", unit=" shards", disable=None, leave=False)
    faults = [
        f"{data.shard_places[n] if shard.elsewhere else shard.name} ({fault})"
        for n, shard in enumerate(shards)
        if (fault := _fault(data, n))
    ]
    if faults:
        raise UserError(f"{data.folder} has damaged shards: {some_of(faults, 100)}. {REPACK}")


def _fault(data: PackedData, number: int) -> str | None:
    try:
        with opened(data.shard_places[number]) as file, tarfile.TarFile(fileobj=file) as tar:
            is_ours = not data.manifest.shards[number].elsewhere
            for video in data.in_shard(number):
                if is_ours and not _is_described(data, video, tar):
                    return f"video {data.ids[video]} is altered"
                file.seek(data.index.offset[video])
                checksum = xxhash.xxh3_64_intdigest(file.read(data.nbytes(video)))
                if checksum != int(data.index.checksum[video]):
                    return f"video {data.ids[video]} is altered"
    except FileNotFoundError:
        return "missing"
    except OSError, UserError:
        raise  # the fault lies with the disk or the server
    except Exception:  # tar, JSON and NumPy each have their own many errors
        return "not the tar file that was packed"
    return None


def _is_described(data: PackedData, video: int, tar: tarfile.TarFile) -> bool:
    """Whether the next two members tell other readers what the index tells ours."""
    about, npy = (tar.extractfile(member) for member in (tar.next(), tar.next()) if member)
    assert about and npy
    np.lib.format.read_magic(npy)
    shape, transposed, dtype = np.lib.format.read_array_header_1_0(npy)
    return (
        orjson.loads(about.read())["id"] == data.ids[video]
        and (shape, transposed) == ((data.index.rows[video], data.manifest.channels), False)
        and dtype == f"<f{data.index.itemsize[video]}"
    )
