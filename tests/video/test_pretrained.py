"""Each kind of backbone against its own library's way from a picture to features."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import dist_sstal
from dist_sstal.cluster.device import CPU
from dist_sstal.errors import UserError
from dist_sstal.formats.extractor_record import read_extractor
from dist_sstal.video.extractor import VideoFeatures
from dist_sstal.video.pretrained import Backbone
from tests.helpers import ROOT
from tests.video.videos import save_backbone

OLD = ROOT / "tests/fixtures/extracted-1"
SQUARE = {"height": 32, "width": 32}


def in_fp32(folder):
    backbone = Backbone(str(folder), CPU)
    backbone.bf16 = False
    return backbone


def noise(backbone):
    shape = (backbone.window, *backbone.shape_for(1), 3)
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize(
    ("kind", "settings", "version"),
    [
        ("image", {}, 1),
        ("image", {"do_rescale": False}, 2),
        ("vivit", {"crop_size": SQUARE, "rescale_factor": 1 / 127.5, "offset": True}, 2),
        ("efficientnet", {"size": SQUARE, "crop_size": 16, "include_top": True}, 2),
        ("efficientnet", {"size": SQUARE, "rescale_offset": True, "rescale_factor": 0.01}, 2),
        ("mobilevit", {"crop_size": SQUARE}, 2),  # blue first
    ],
)
def test_pixels_are_those_of_the_models_own_processor(tmp_path, kind, settings, version):
    backbone = in_fp32(save_backbone(tmp_path, kind, **settings))
    clip = noise(backbone)
    processor = transformers.AutoImageProcessor.from_pretrained(tmp_path)
    theirs = processor([*map(Image.fromarray, clip)], return_tensors="pt").pixel_values
    torch.testing.assert_close(backbone.prepare(clip[None]), theirs, atol=1e-3, rtol=1e-4)
    assert backbone.version == version


def test_vit_mae_sees_every_patch(tmp_path):
    backbone = in_fp32(save_backbone(tmp_path, "mae"))
    clips = noise(backbone)[None]
    plain = transformers.ViTMAEModel.from_pretrained(tmp_path, mask_ratio=0.0)
    tokens = plain(backbone.prepare(clips)).last_hidden_state.detach()
    assert tokens.shape[1] == 1 + 4
    assert backbone(clips) == pytest.approx(tokens.mean(1).numpy(), abs=1e-5)
    assert np.array_equal(backbone(clips), backbone(clips))


def test_a_backbone_that_answers_at_random_is_refused(tmp_path):
    save_backbone(tmp_path, "mae")  # which seeds its masks too
    with pytest.raises(UserError, match="different features each time"):
        Backbone(str(tmp_path), CPU, version=1)


def test_a_timm_model_from_the_hub_gives_timms_features(monkeypatch):
    import huggingface_hub
    import timm

    name = "timm/resnet18.a1_in1k"
    backbone = in_fp32(name)
    theirs = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0).eval()
    form = timm.data.resolve_model_data_config(theirs) | {"crop_pct": 1}
    pixels = timm.data.create_transform(**form)(Image.fromarray(noise(backbone)[0]))
    expected = theirs(pixels[None]).detach().numpy()
    assert backbone(noise(backbone)[None]) == pytest.approx(expected, abs=1e-4)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", None)  # it is on this machine now
    assert in_fp32(name).checksum == backbone.checksum


def test_a_timm_config_cannot_name_other_weights(tmp_path):
    config = {"architecture": "resnet18", "pretrained_cfg": {}}
    config["model_args"] = {"checkpoint_path": str(tmp_path / "other.pth")}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(UserError, match="names weights elsewhere"):
        Backbone(str(tmp_path), CPU)


def test_a_folder_and_a_record_of_version_1_keep_their_features(tmp_path):
    """The fixture is the default backbone's, in fp32."""
    old, stored = (
        shutil.copytree(OLD / "features", tmp_path / "old"),
        np.load(OLD / "features/a.npy"),
    )
    from_record = VideoFeatures(read_extractor(old), CPU)
    tolerance = 0.2 if from_record.backbone.bf16 else 1e-3
    assert from_record(OLD / "a.mp4")[0] == pytest.approx(stored, abs=tolerance)
    (old / "a.npy").unlink()
    dist_sstal.extract(OLD / "a.mp4", out=old, device="cpu")
    dist_sstal.extract(OLD / "a.mp4", out=tmp_path / "like", like=old, device="cpu")
    for folder in (old, tmp_path / "like"):
        assert np.load(folder / "a.npy") == pytest.approx(stored, abs=tolerance)
        record = (folder / "extractor.json").read_bytes()
        assert record == (OLD / "features/extractor.json").read_bytes()
