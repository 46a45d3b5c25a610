import json
import shutil
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from dist_sstal.cli.commands import COMMANDS
from dist_sstal.cli.flags import parse
from dist_sstal.errors import UserError
from dist_sstal.formats.extractor_record import read_extractor
from dist_sstal.video.extractor import VideoFeatures
from dist_sstal.video.pretrained import Backbone
from tests.video.videos import save_backbone, write_video

CPU = torch.device("cpu")


def run(*words):
    command = COMMANDS["extract"]
    command.run(*parse(command, [str(word) for word in words]))


def stems(folder):
    return "".join(sorted(file.stem for file in folder.glob("*.npy")))


def event_in(features, extractor):
    """The seconds between which rows look more like the most unusual one than like the first."""
    distance = np.linalg.norm(features - features[0], axis=1)
    rows = np.flatnonzero(distance > distance.max() / 2)
    return extractor.timeline.to_seconds(np.array([rows[0] - 0.5, rows[-1] + 0.5]))


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    kinds = ("image", "convolutional", "video")
    return {kind: save_backbone(tmp_path_factory.mktemp(kind), kind) for kind in kinds}


@pytest.fixture
def tiny(backbones):
    return "--backbone", backbones["image"]


@pytest.fixture
def videos(tmp_path):
    (tmp_path / "videos/deeper").mkdir(parents=True)
    for name in ("a.mp4", "b.MOV", "deeper/c.mkv"):
        write_video(tmp_path / "videos" / name, seconds=1)
    (tmp_path / "videos/notes.txt").touch()
    return tmp_path / "videos"


@pytest.mark.parametrize(("kind", "rows"), [("image", 24), ("convolutional", 24), ("video", 23)])
@pytest.mark.parametrize("fps", [12, 50])
def test_an_event_shows_in_the_rows_of_its_time(tmp_path, backbones, kind, rows, fps):
    path = write_video(tmp_path / "take 1.2.mp4", [("red", 2, 4.5)], 6, fps)
    run(path, "--out", tmp_path / "out", "--backbone", backbones[kind])
    features, extractor = np.load(tmp_path / "out/take 1.2.npy"), read_extractor(tmp_path / "out")
    assert features.shape == (rows, 32)
    assert event_in(features, extractor) == pytest.approx([2, 4.5], abs=0.13)
    again, duration = VideoFeatures(extractor)(path)
    assert np.array_equal(again, features)
    assert duration == pytest.approx(6)


def test_the_default_backbone_from_the_hub(tmp_path):
    run(write_video(tmp_path / "a.mp4", [("red", 0.5, 1)], 1.5), "--out", tmp_path / "out")
    features, extractor = np.load(tmp_path / "out/a.npy"), read_extractor(tmp_path / "out")
    assert (extractor.backbone, features.shape) == ("facebook/dinov2-small", (6, 384))
    assert event_in(features, extractor) == pytest.approx([0.5, 1])


@pytest.mark.parametrize("kind", ["image", "video"])
def test_a_row_is_the_mean_token_of_normalised_pixels(backbones, kind):
    backbone = Backbone(str(backbones[kind]), CPU)
    backbone.bf16 = False
    clip = np.random.default_rng(0).integers(0, 255, (backbone.window, 32, 32, 3), np.uint8)
    pixels = ((clip / 255 - [0.4, 0.5, 0.6]) / [0.2, 0.25, 0.3]).transpose(0, 3, 1, 2)
    pixels = torch.tensor(pixels[None] if kind == "video" else pixels).float()
    tokens = transformers.AutoModel.from_pretrained(backbones[kind])(pixels).last_hidden_state
    assert backbone(clip[None]) == pytest.approx(tokens.mean(1).detach().numpy(), abs=1e-5)


def test_a_video_shorter_than_the_window_gives_one_row(tmp_path, backbones):
    path = write_video(tmp_path / "a.mp4", seconds=0.2)
    features, duration = VideoFeatures.of(str(backbones["video"]))(path)
    assert (features.shape, duration) == ((1, 32), pytest.approx(0.2))


@pytest.mark.parametrize(
    "names", [("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")]
)
def test_ranks_share_the_videos(tmp_path, videos, tiny, monkeypatch, names):
    monkeypatch.delenv("WORLD_SIZE", raising=False)
    monkeypatch.setenv(names[1], "2")
    for rank, finished in (("1", "b"), ("0", "abc")):
        monkeypatch.setenv(names[0], rank)
        run(videos, "--out", tmp_path / "out", *tiny)
        assert stems(tmp_path / "out") == finished
    monkeypatch.setenv(names[0], "2")
    with pytest.raises(UserError, match="count ranks from 0"):
        run(videos, "--out", tmp_path / "out", *tiny)


def test_an_unreadable_file_loses_nothing_and_a_second_run_does_only_it(
    tmp_path, videos, tiny, capsys
):
    out = tmp_path / "out"
    (videos / "b.MOV").write_text("not a video")
    with pytest.raises(UserError, match=r"1 of 3 videos could not be read: .*b\.MOV"):
        run(videos, "--out", out, *tiny, "--fps", 10, "--stride", 2)
    assert sorted(file.name for file in out.iterdir()) == ["a.npy", "c.npy", "extractor.json"]
    assert "b.MOV cannot be read" in capsys.readouterr().err

    (videos / "a.mp4").rename(videos / "b.MOV")
    (videos / "a.mp4").write_text("finished, so never opened")
    run(videos, "--out", out)
    assert np.load(out / "b.npy").shape == (5, 32)


def test_namesakes_get_their_paths_as_ids(tmp_path, tiny):
    videos, out = tmp_path / "videos", tmp_path / "out"
    for day in (1, 2):
        (videos / f"mouse3/day{day}").mkdir(parents=True)
    write_video(videos / "mouse3/day1/cam.mp4", seconds=1)
    run(videos, "--out", out, *tiny)
    write_video(videos / "mouse3/day2/cam.mp4", seconds=2)
    with pytest.raises(UserError, match=r"cam\.npy may be of any of them"):
        run(videos, "--out", out)
    (out / "cam.npy").unlink()
    run(videos, "--out", out)
    rows = {str(file.relative_to(out)): len(np.load(file)) for file in out.rglob("*.npy")}
    assert rows == {"mouse3/day1/cam.npy": 4, "mouse3/day2/cam.npy": 8}
    assert read_extractor(out / "mouse3") == read_extractor(out)


def test_dinov2_keeps_the_shape_of_frames_within_its_size(tmp_path, videos):
    backbone = save_backbone(tmp_path / "dinov2", "dinov2")
    run(videos / "a.mp4", "--out", tmp_path / "out", "--backbone", backbone, "--size", 48)
    extractor = read_extractor(tmp_path / "out")
    assert (extractor.version, extractor.size) == (2, 48)
    shapes = map(VideoFeatures(extractor).backbone.shape_for, (1, 16 / 9, 9 / 16, 1e6))
    assert [*shapes] == [(48, 48), (36, 64), (64, 36), (4, 576)]
    run(videos, "--out", tmp_path / "out")
    with pytest.raises(UserError, match=r"holds features of .*size 48.*not of .*size 24"):
        run(videos, "--out", tmp_path / "out", "--size", 24)


def test_a_folder_of_something_else_is_refused(tmp_path, videos, tiny):
    out = tmp_path / "out"
    with pytest.raises(UserError, match=r"holds a\.mp4"):
        run(videos, "--out", videos, *tiny)
    run(videos / "a.mp4", "--out", out, *tiny)
    for other in (("--fps", 8), ("--backbone", save_backbone(tmp_path / "other", seed=1))):
        with pytest.raises(UserError, match="holds features of"):
            run(videos, "--out", out, *other)
    assert stems(out) == "a"
    run(videos, "--out", out, "--backbone", shutil.copytree(tiny[1], tmp_path / "moved"))
    assert stems(out) == "abc"


def test_changed_weights_are_refused(tmp_path):
    extractor = VideoFeatures.of(str(save_backbone(tmp_path))).extractor
    save_backbone(tmp_path, seed=1)
    with pytest.raises(UserError, match="not the backbone that made the features"):
        VideoFeatures(extractor)


def test_mistakes_are_refused_before_anything_is_written(tmp_path, videos):
    (tmp_path / "empty").mkdir()
    for words, message in [
        ([tmp_path / "absent.mp4"], "does not exist"),
        ([tmp_path / "empty"], "holds no videos"),
        ([write_video(tmp_path / n) for n in ("a.mkv", "a.mp4")], "are both video a"),
        ([videos, "--size", 5], "--size 5"),
        ([videos, "--device", "gpu"], "give auto, cpu or cuda"),
        ([videos, "--backbone", save_backbone(tmp_path / "vit"), "--size", 64], "Only DINOv2"),
        ([videos, "--fps", "nan"], "--fps nan"),
        ([videos, "--stride", 0], "--stride 0"),
        ([videos, "--backbone", tmp_path / "absent"], "is not a folder"),
        ([videos, "--backbone", tmp_path / "empty"], "no preprocessor_config"),
    ]:
        with pytest.raises(UserError, match=message):
            run(*words, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_pickled_or_missing_weights_are_refused(tmp_path):
    file = save_backbone(tmp_path) / "model.safetensors"
    weights = safetensors.torch.load(file.read_bytes())
    torch.save(weights, tmp_path / "pytorch_model.bin")
    file.unlink()
    with pytest.raises(UserError, match="pickled weights are never loaded"):
        Backbone(str(tmp_path), CPU)
    del weights["layernorm.bias"]
    safetensors.torch.save_file(weights, file)
    with pytest.raises(UserError, match=r"lack layernorm\.bias"):
        Backbone(str(tmp_path), CPU)


def test_a_models_own_code_never_runs(tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    config = save_backbone(tmp_path) / "config.json"
    config.write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(UserError, match="custom code"):
        Backbone(str(tmp_path), CPU)
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_the_message_says_what_to_install(tmp_path, videos, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    for module in ("feature_folder", "extractor", "frames"):
        monkeypatch.delitem(sys.modules, f"dist_sstal.video.{module}", raising=False)
    with pytest.raises(UserError, match=r'av is missing.*pip install "\.\[video\]"'):
        run(videos, "--out", tmp_path / "out")


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["image", "video"])
def test_the_gpu_in_bf16_agrees_with_the_cpu(tmp_path, backbones, kind):
    path = write_video(tmp_path / "a.mp4", [("red", 1, 2)])
    on_gpu, on_cpu = (VideoFeatures.of(str(backbones[kind]), device=d) for d in (None, CPU))
    on_cpu.backbone.bf16 = False
    assert on_gpu.backbone.model.device.type == "cuda"
    assert on_gpu(path)[0] == pytest.approx(on_cpu(path)[0], abs=0.05)
