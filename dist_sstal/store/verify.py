"""Reading every shard as any WebDataset reader would, and comparing it with the index."""

import io
from typing import Any

import numpy as np
import orjson
import xxhash
from tqdm import tqdm
from webdataset.tariterators import group_by_keys, tar_file_expander

from dist_sstal.errors import UserError, some_of
from dist_sstal.store.manifest import REPACK
from dist_sstal.store.reader import PackedData
from dist_sstal.store.remote import opened


def verify_shards(data: PackedData) -> None:
    """Refuse damaged data, naming every shard at fault."""
    shards = tqdm(data.manifest.shards, "Verifying", unit=" shards", disable=None, leave=False)
    faults = [
        f"{shard.name} ({fault})" for n, shard in enumerate(shards) if (fault := _fault(data, n))
    ]
    if faults:
        raise UserError(f"{data.folder} has damaged shards: {some_of(faults, 100)}. {REPACK}")


def _fault(data: PackedData, number: int) -> str | None:
    shard = data.manifest.shards[number]
    try:
        with opened(data.place_of(shard)) as file:
            samples = group_by_keys(tar_file_expander([{"url": shard.name, "stream": file}]))
            for video, sample in zip(data.in_shard(number), samples, strict=True):
                if not _matches(data, video, sample):
                    return f"video {data.ids[video]} is altered"
    except FileNotFoundError:
        return "missing"
    except OSError, UserError:
        raise  # the fault lies with the disk or the server
    except Exception:  # tar, JSON and NumPy each have their own many errors
        return "not the tar file that was packed"
    return None


def _matches(data: PackedData, video: int, sample: dict[str, Any]) -> bool:
    values = np.load(io.BytesIO(sample["npy"]), allow_pickle=False)
    return (
        orjson.loads(sample["json"])["id"] == data.ids[video]
        and values.shape == (data.index.rows[video], data.manifest.channels)
        and xxhash.xxh3_64_intdigest(values.data) == int(data.index.checksum[video])
    )
