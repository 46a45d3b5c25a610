"""Short video files with visible events at known times, and tiny backbones to look at them."""

import json
from fractions import Fraction

import av
import numpy as np

COLOURS = {"red": (230, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 230)}
GREY = 110


def picture(label=None, size=(96, 64)):
    """Grey, with the top left quarter in the colour that `label` names."""
    width, height = size
    pixels = np.full((height, width, 3), GREY, np.uint8)
    if label:
        pixels[: height // 2, : width // 2] = COLOURS[label]
    return pixels


def write_video(path, events=(), seconds=4, fps=25, *, times=None, turn=0, mirror=False, start=0):
    """Show each (colour, start, end) of `events`, in frames at `fps` or at the given `times`.

    With `turn` (degrees) or `mirror`, frames are stored askew and the file says how to show them.
    """
    times = np.arange(round(seconds * fps)) / fps if times is None else times

    def stored(time):
        pixels = picture(next((name for name, a, b in events if a <= time < b), None))
        return np.rot90(pixels[:, ::-1] if mirror else pixels, -turn // 90)

    write_frames(path, ((start + time, stored(time)) for time in times), fps, turn, mirror)
    return path


def write_frames(path, timed_pictures, fps, turn=0, mirror=False):
    tick = Fraction(1, 90_000)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", Fraction(fps).limit_denominator(1001))
        stream.cctx.options = {"preset": "veryfast", "threads": "1"}
        stream.cctx.time_base = tick
        if turn or mirror:
            stream.set_display_rotation(turn, hflip=mirror)
        for number, (time, pixels) in enumerate(timed_pictures):
            if not number:
                stream.cctx.height, stream.cctx.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = round(time / tick), tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def save_backbone(folder, kind="image", seed=0, **settings):
    """A random model on 32 pixels. "image" is a ViT, and "video" a VideoMAE."""
    import torch
    import transformers

    tiny = {"image_size": 32, "patch_size": 16, "hidden_size": 32, "intermediate_size": 32}
    tiny |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    config = {
        "image": lambda: transformers.ViTConfig(**tiny),
        "convolutional": lambda: transformers.ResNetConfig(
            embedding_size=8, hidden_sizes=[32], depths=[1]
        ),
        "video": lambda: transformers.VideoMAEConfig(num_frames=8, **tiny),
        "dinov2": lambda: transformers.Dinov2Config(**tiny | {"patch_size": 4}),
        "mae": lambda: transformers.ViTMAEConfig(**tiny),
        "vivit": lambda: transformers.VivitConfig(num_frames=4, tubelet_size=[2, 16, 16], **tiny),
        "efficientnet": lambda: transformers.EfficientNetConfig(
            width_coefficient=0.1, depth_coefficient=0.1, hidden_dim=128
        ),
        "mobilevit": lambda: transformers.MobileViTConfig(
            hidden_sizes=[8] * 3, neck_hidden_sizes=[8] * 7
        ),
    }[kind]()
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    form = {"size": 32, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.25, 0.3]}
    (folder / "preprocessor_config.json").write_text(json.dumps(form | settings))
    return folder
