"""Bringing in a model trained with ActionFormer."""

from pathlib import Path

from dist_sstal.api.arguments import Location, command
from dist_sstal.errors import UserError, some_of


@command
def convert(checkpoint: Location, *, config: Location, annotations: Location, out: Location) -> str:
    """Turn an ActionFormer checkpoint into a model for predict and train --init.

    Args:
        checkpoint: A file that ActionFormer's train.py wrote, such as epoch_035.pth.tar.
        config: The YAML that it was trained with.
        annotations: The JSON that it was trained on, which names the classes.
        out: The model file to create, such as model.safetensors.
    """
    if Path(out).exists():
        raise UserError(f"{out} already exists. Give --out the name of a new file.")
    from dist_sstal.model.model_file import save_model
    from dist_sstal.tools import convert as conversion

    card, weights = conversion.convert(*map(Path, (checkpoint, config, annotations)))
    save_model(Path(out), card, weights)
    return (
        f"Wrote {out}: {card.model.backbone} backbone, width {card.model.width}, "
        f"{card.channels:,} channels. It finds {some_of(card.classes, 3)}."
    )
