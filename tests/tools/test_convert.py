"""`convert` without ActionFormer at hand; test_peer.py compares the two at work."""

import json
from pathlib import Path

import pytest
import torch
import yaml

from dist_sstal import convert
from dist_sstal.config import AS_ACTIONFORMER, Model
from dist_sstal.errors import UserError
from dist_sstal.model.model_file import load_model
from tests.model.helpers import decoding

WIDTH, CHANNELS, LEVELS = 8, 5, 3
CHECKPOINT, CONFIG, ANNOTATIONS, OUT = map(Path, ["c.pth.tar", "c.yaml", "a.json", "m.safetensors"])
THUMOS14 = {
    "dataset.input_dim": CHANNELS,
    "dataset.num_classes": 3,
    "dataset.feat_stride": 4,
    "dataset.num_frames": 16,
    "model.backbone_arch": [2, 2, LEVELS - 1],
    "model.embd_dim": WIDTH,
    "model.head_dim": WIDTH,
    "model.n_head": 2,
    "model.n_mha_win_size": 9,
}
ACTIVITYNET = {
    "dataset.num_classes": 1,
    "dataset.default_fps": 25,
    "dataset.force_upsampling": True,
    "dataset.max_seq_len": 48,
    "model.n_mha_win_size": [7, 7, -1],
    "model.use_abs_pe": True,
    "test_cfg.multiclass_nms": False,
    "test_cfg.voting_thresh": 0.9,
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def their_weights(classes=3, cnn=False, scales=True):
    """Random values under the names and shapes of an ActionFormer checkpoint."""
    shapes, column = {}, (1, WIDTH, 1)

    def add(name, weight, bias=None):
        shapes.update({f"{name}.weight": weight} | ({f"{name}.bias": bias} if bias else {}))

    for n in range(2):
        add(f"backbone.embd.{n}.conv", (WIDTH, WIDTH if n else CHANNELS, 3))
        add(f"backbone.embd_norm.{n}", column, column)
        for head in ("cls_head", "reg_head"):
            add(f"{head}.head.{n}.conv", (WIDTH, WIDTH, 3))
            add(f"{head}.norm.{n}", column, column)
    add("cls_head.cls_head.conv", (classes, WIDTH, 3), (classes,))
    add("reg_head.offset_head.conv", (2, WIDTH, 3), (2,))
    for level in range(LEVELS):
        add(f"neck.fpn_norms.{level}", column, column)
        shapes[f"reg_head.scale.{level}.scale"] = ()
    for block in (f"backbone.{part}.{n}" for part in ("stem", "branch") for n in range(2)):
        if cnn:
            add(f"{block}.conv1.conv", (2 * WIDTH, WIDTH, 3), (2 * WIDTH,))
            add(f"{block}.conv2.conv", (WIDTH, 2 * WIDTH, 3), (WIDTH,))
            if "branch" in block:
                add(f"{block}.downsample.conv", (WIDTH, WIDTH, 1), (WIDTH,))
            continue
        for norm in ("ln1", "ln2", "attn.query_norm", "attn.key_norm", "attn.value_norm"):
            add(f"{block}.{norm}", column, column)
        for part in ("query", "key", "value"):
            add(f"{block}.attn.{part}_conv.conv", (WIDTH, 1, 3))
        for part in ("query", "key", "value", "proj"):
            add(f"{block}.attn.{part}", (WIDTH, WIDTH, 1), (WIDTH,))
        add(f"{block}.mlp.0", (4 * WIDTH, WIDTH, 1), (4 * WIDTH,))
        add(f"{block}.mlp.3", (WIDTH, 4 * WIDTH, 1), (WIDTH,))
        if scales:
            shapes |= {f"{block}.drop_path_{part}.scale": column for part in ("attn", "mlp")}
    return {name: torch.randn(shape) for name, shape in shapes.items()}


def write_inputs(changes=(), weights=None, ids=(2, 0, 1), rates=(30, 30, 30), dataset="thumos"):
    tree = {"dataset_name": dataset}
    for key, value in (THUMOS14 | dict(changes)).items():
        section, name = key.split(".")
        tree.setdefault(section, {})[name] = value
    CONFIG.write_text(yaml.safe_dump(tree))
    database = {
        label: {"fps": fps, "annotations": [{"label": label, "label_id": number}]}
        for label, number, fps in zip(("dive", "run", "jump"), ids, rates, strict=True)
    }
    ANNOTATIONS.write_text(json.dumps({"database": database}))
    average = {f"module.{name}": value for name, value in (weights or their_weights()).items()}
    student = {name: value + 1 for name, value in average.items()}
    torch.save({"epoch": 3, "state_dict": student, "state_dict_ema": average}, CHECKPOINT)


def converted():
    convert(CHECKPOINT, config=CONFIG, annotations=ANNOTATIONS, out=OUT)
    return load_model(OUT)


def assert_refused(message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(UserError, match=message):
        converted()
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("backbone", ["convTransformer", "conv"])
def test_every_averaged_weight_arrives_once_and_in_our_layout(backbone):
    theirs = their_weights(cnn=backbone == "conv")
    write_inputs({"model.backbone_type": backbone}, theirs)
    _, detector = converted()
    ours, given = (
        torch.cat([value.flatten() for value in values]).sort().values
        for values in (detector.parameters(), theirs.values())
    )
    assert torch.equal(ours, given)
    x = torch.randn(1, 6, CHANNELS)
    expected = torch.conv1d(x.mT, theirs["backbone.embd.0.conv.weight"], padding=1).mT
    torch.testing.assert_close(detector.embedding[0].conv(x), expected)


def test_the_card_keeps_classes_time_base_and_decoding():
    test_cfg = {"pre_nms_topk": 70, "max_seg_num": 30, "nms_sigma": 0.4, "min_score": 0.002}
    write_inputs({f"test_cfg.{key}": value for key, value in test_cfg.items()})
    card, _ = converted()
    assert card.classes == ["run", "jump", "dive"]
    assert (card.channels, card.stride, card.window, card.fps) == (CHANNELS, 4, 16, 30)
    assert card.model == Model(
        **AS_ACTIONFORMER,
        backbone="transformer",
        width=WIDTH,
        levels=LEVELS,
        heads=2,
        window=9,
        standardize=False,
    )
    assert card.decode == decoding(
        min_score=0.002, candidates=70, detections=30, sigma=0.4, span=None, snap=False, vote=0
    )


def test_activitynet_is_resized_and_class_agnostic():
    write_inputs(ACTIVITYNET, their_weights(classes=1), dataset="anet")
    card, _ = converted()
    assert (card.classes, card.fps, card.decode.vote) == (["action"], 25, 0.9)
    assert (card.model.resize, card.model.window) == (48, 7)
    assert card.model.positions and card.model.global_last_level and card.model.class_agnostic


def test_several_frame_rates_leave_the_rate_open():
    write_inputs(rates=(30, 25, 30))
    assert converted()[0].fps is None


def test_branches_trained_without_drop_path_are_not_scaled():
    write_inputs({"train_cfg.droppath": 0}, their_weights(scales=False))
    assert all(block.mlp_scale.eq(1).all() for block in converted()[1].backbone.blocks)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model.fpn_type", "fpn"),
        ("model.backbone_type", "mamba"),
        ("model.backbone_arch", [2, 1, 2]),
        ("model.use_rel_pe", True),
        ("model.use_abs_pe", True),
        ("model.head_dim", 16),
        ("model.n_head", 3),
        ("model.head_num_layers", 2),
        ("model.n_mha_win_size", -1),
        ("model.n_mha_win_size", [9, 5, 5]),
        ("model.n_mha_win_size", [9, -1, -1]),
        ("model.n_mha_win_size", []),
        ("dataset.input_dim", [3, 2]),
        ("dataset.feat_stride", -1),
        ("dataset.downsample_rate", 2),
        ("dataset.num_classes", 4),
        ("test_cfg.nms_method", "hard"),
        ("test_cfg.multiclass_nms", False),
    ],
)
def test_what_we_cannot_reproduce_is_refused_by_name(key, value):
    write_inputs({key: value})
    assert_refused(key.partition(".")[2])


@pytest.mark.parametrize(
    ("changes", "extra", "message"),
    [
        ({"dataset.input_dim": 6}, {}, r"embd.0.conv.weight has the wrong shape, \[8, 5, 3\]"),
        ({"model.backbone_type": "conv"}, {}, "has no backbone.stem.0.conv1"),
        ({"model.backbone_arch": [2, 2, 1]}, {}, "also holds backbone.branch.1"),
        ({}, {"reg_head.scale.1.scale": torch.tensor(torch.nan)}, "scale.1.scale is not finite"),
    ],
)
def test_weights_that_do_not_fit_are_refused(changes, extra, message):
    write_inputs(changes, their_weights() | extra)
    assert_refused(message)


def test_two_labels_with_one_id_are_refused():
    write_inputs(ids=(0, 1, 1))
    assert_refused("label_id from 0 to 2")


@pytest.mark.parametrize("path", [CHECKPOINT, CONFIG, ANNOTATIONS], ids=str)
@pytest.mark.parametrize("content", [None, "", "{", "[1]"])
def test_a_missing_or_stray_file_is_named(path, content):
    write_inputs()
    path.unlink()
    if content is not None:
        path.write_text(content)
    assert_refused(path.name)


def test_pickled_code_does_not_run():
    class Code:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    write_inputs()
    torch.save(torch.load(CHECKPOINT) | {"scheduler": Code()}, CHECKPOINT)
    assert_refused("pickled code")


def test_nothing_is_overwritten():
    write_inputs()
    OUT.write_text("a week of training")
    assert_refused("already exists")
