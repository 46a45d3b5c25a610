"""`stream SETTINGS`: the megabytes and seconds of one pass of the loader, with checksums."""

import json
import sys
import time
from pathlib import Path

from dist_sstal.cluster.joining import join_ranks
from dist_sstal.config import Config, Settings
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.batch import Needs
from dist_sstal.streams.loader import Loader
from dist_sstal.streams.split import choose_labeled
from dist_sstal.streams.survey import Survey
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.training.defaults import resolve


def one_pass(settings: Settings) -> tuple[float, float]:
    join_ranks(timeout=60)  # it also sets the allocator up as training has it
    data = PackedData(Path(settings["data"]))
    survey = Survey(TrainingSet(data, choose_labeled(data, None, 0), Config.of(settings).model))
    config = resolve(settings, survey, ranks=1)
    loader = Loader(survey, config, Needs(config.model.coarsest_stride, 0, False), cursors={})
    began, snippets = time.perf_counter(), 0
    for loaded in loader.batches(first_step=1):
        snippets += int(loaded.batch.view.crop.count_nonzero())
        if snippets >= data.index.rows.sum():
            break
    seconds = time.perf_counter() - began
    return snippets * data.manifest.channels * data.dtype.itemsize / 1e6, seconds


if __name__ == "__main__":
    print(json.dumps(one_pass(json.loads(sys.argv[1]))))
