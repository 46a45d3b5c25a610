"""Handing a model to programs that have no PyTorch."""

from pathlib import Path

from dist_sstal.api.arguments import Location, command
from dist_sstal.errors import UserError, tell
from dist_sstal.outputs import check_output, writing
from dist_sstal.plugins import Plugin


@command
def export(model: Location, *, out: Location, backbone: Plugin | None = None) -> Path:
    """Write a model as one ONNX file, which predicts without PyTorch and starts sooner.

    Args:
        model: A run folder or its model.safetensors.
        out: The file to write, ending in .onnx.
        backbone: Your own backbone as MODULE:CLASS, if the model has one.
    """
    from dist_sstal.inference.opening import EXPORTED_ENDING, is_exported

    model, out = Path(model), Path(out)
    if is_exported(model):
        raise UserError(f"{model} is exported already. Name a run or its model.safetensors.")
    if out.suffix.lower() != EXPORTED_ENDING:
        raise UserError(f"--out {out} must end in {EXPORTED_ENDING}.")
    check_output(out)

    from dist_sstal.inference.exporting import write_exported
    from dist_sstal.model.model_file import load_model

    card, detector = load_model(model, backbone)
    tell("Exporting, and checking the result against PyTorch. This can take a minute.")
    with writing(out) as draft:
        write_exported(draft, card, detector)
    return out
