"""A model that `export` wrote. Running it needs ONNX Runtime and NumPy, and nothing else."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.inference.network import Proposals
from dist_sstal.migrations.models import upgraded_card
from dist_sstal.model.plain_card import plain_card

# It reports to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

if TYPE_CHECKING:
    from dist_sstal.model.card import ModelCard

FORMAT_VERSION = 1  # of the graph's inputs and outputs, and of the header with its card
HEADER_KEY, INPUT = "dist_sstal", "features"
_ONLY_FATAL = 4


class ExportedNetwork:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UserError(f"There is no model at {path}. Name a file that `export` wrote.")
        options = onnxruntime.SessionOptions()
        # Left alone it takes all of the machine's cores, not those that this job was given.
        options.intra_op_num_threads = os.process_cpu_count()
        options.log_severity_level = _ONLY_FATAL
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
            header = json.loads(self._session.get_modelmeta().custom_metadata_map[HEADER_KEY])
            if header["version"] > FORMAT_VERSION:
                raise UserError(f"{path} was written by a newer dist-sstal. Upgrade to read it.")
            self.reach: int | None = header["reach"]
            self.card: ModelCard = plain_card(upgraded_card(header["card"]))
        except UserError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise UserError(
                f"{path} is damaged or not a dist-sstal model. Write it with `dist-sstal export`."
            ) from error

    def __call__(self, features: np.ndarray) -> Proposals:
        return Proposals(*self._session.run(None, {INPUT: features.astype("f4", copy=False)}))
