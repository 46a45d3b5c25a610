"""Writing a model as one ONNX file: standardisation, the detector for any length, and the card."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass

from dist_sstal.errors import UserError
from dist_sstal.inference.exported import FORMAT_VERSION, HEADER_KEY, INPUT, ExportedNetwork
from dist_sstal.inference.network import Proposals
from dist_sstal.inference.torch_network import TorchNetwork
from dist_sstal.model.card import ModelCard
from dist_sstal.model.detector import Detector
from dist_sstal.model.one_video import OneVideo

OPSET = 20
MAX_BYTES = 2_000_000_000  # one ONNX file holds under 2 GiB
TOLERANCE = 1e-3  # of a score, and of a boundary as a share of the video's length


def write_exported(path: Path, card: ModelCard, detector: Detector) -> None:
    """Export, and then try the file against PyTorch at lengths that it was not traced with."""
    if sum(weight.nbytes for weight in detector.state_dict().values()) > MAX_BYTES:
        raise UserError("The model is over 2 GB, too large for one ONNX file. Use it as it is.")
    original = TorchNetwork(detector, "fp32", torch.device("cpu"))
    stride = card.model.coarsest_stride
    try:
        program = _traced(detector, _sample(detector, 3 * stride + 70))
    except torch.onnx.OnnxExporterError as error:
        raise _unfit(card, error.__cause__ or error) from error
    # Each node names the source file that it came from, with the user's folders.
    ClearMetadataAndDocStringPass()(program.model)
    header = {"version": FORMAT_VERSION, "reach": detector.reach, "card": card.model_dump()}
    program.model.metadata_props[HEADER_KEY] = json.dumps(header)
    path.write_bytes(program.model_proto.SerializeToString())
    for rows in (1, stride + 1, 4 * stride, 5 * stride + 601):
        features = _sample(detector, rows).numpy()
        expected = original(features)
        try:
            _compare(ExportedNetwork(path)(features), expected, rows)
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise _unfit(card, f"on {rows:,} rows, {error.__cause__ or error}") from error


def _traced(detector: Detector, example: torch.Tensor) -> torch.onnx.ONNXProgram:
    with torch.no_grad(), _hushed():
        program = torch.onnx.export(
            OneVideo(detector).eval(),
            (example,),
            input_names=[INPUT],
            output_names=Proposals._fields,
            dynamic_shapes=({0: "time"},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return program


def _sample(detector: Detector, rows: int) -> torch.Tensor:
    noise = torch.randn(rows, len(detector.mean), generator=torch.Generator().manual_seed(rows))
    return detector.mean + detector.deviation * noise


def _compare(found: Proposals, expected: Proposals, rows: int) -> None:
    for ours, theirs, scale in zip(found, expected, (1, rows + 100, 0, 0), strict=True):
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, 0, TOLERANCE * scale):
            raise ValueError("the file gives other results than PyTorch")


def _unfit(card: ModelCard, cause: object) -> UserError:
    first_line = str(cause).strip().partition("\n")[0].rstrip(".")
    return UserError(
        f"The backbone {card.model.backbone} cannot be exported for any length: {first_line:.300}. "
        "Its `forward` must use operators that ONNX has, and must not branch on the length."
    )


@contextmanager
def _hushed() -> Iterator[None]:
    """The exporter prints pages about its own workings."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)
