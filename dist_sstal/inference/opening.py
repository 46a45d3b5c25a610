"""Opening a run, a model file or an exported model. Each imports only the library that runs it."""

from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.inference.localizer import Localizer
from dist_sstal.plugins import Plugin

EXPORTED_ENDING = ".onnx"


def is_exported(path: Path) -> bool:
    return path.suffix.lower() == EXPORTED_ENDING and not path.is_dir()


def open_model(
    path: Path, backbone: Plugin | None = None, device: str = "auto", precision: str = "auto"
) -> Localizer:
    if is_exported(path):
        return _open_exported(path, backbone, device, precision)
    from dist_sstal.cluster.device import choose_device
    from dist_sstal.inference.torch_network import TorchNetwork
    from dist_sstal.model.model_file import load_model

    chosen = choose_device(device)
    card, detector = load_model(path, backbone)
    return Localizer(card, TorchNetwork(detector, precision, chosen))


def _open_exported(path: Path, backbone: Plugin | None, device: str, precision: str) -> Localizer:
    if backbone:
        raise UserError(f"{path} holds its backbone itself. Leave out --backbone.")
    if device == "cuda" or precision == "bf16":
        raise UserError(
            f"{path} runs on the CPU in fp32. For a GPU or bf16, name the run that it came from."
        )
    from dist_sstal.inference.exported import ExportedNetwork

    network = ExportedNetwork(path)
    return Localizer(network.card, network)
