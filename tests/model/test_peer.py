"""The same detector as ActionFormer's, shown with its own code."""

import json
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import yaml
from torch.testing import assert_close

from benchmarks.programs import peer
from dist_sstal import convert
from dist_sstal.cli import main
from dist_sstal.inference.localizer import Localizer
from dist_sstal.inference.torch_network import TorchNetwork
from dist_sstal.model.head.points import Points
from dist_sstal.model.model_file import load_model
from tests.model.helpers import crop_of, stirred

NARROW = dict.fromkeys(("embd_dim", "fpn_dim", "head_dim"), 32)
ARCHITECTURES = {
    "thumos14": ("thumos_i3d.yaml", {}),
    "cnn": ("thumos_i3d.yaml", {"backbone_type": "conv"}),
    "activitynet": ("anet_i3d.yaml", {}),
}


@pytest.fixture
def libs(peer_checkout):
    return peer.load(peer_checkout)


@pytest.fixture
def build(libs, peer_checkout, tmp_path):
    """Their config and model for one of their recipes with changes, which is left in c.yaml."""

    def build(recipe, **changes):
        tree = yaml.safe_load((peer_checkout / "configs" / recipe).read_text())
        for section, values in changes.items():
            tree[section] |= values
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(tree))
        config = libs.core.load_config(tmp_path / "c.yaml")
        return config, libs.modeling.make_meta_arch(config["model_name"], **config["model"])

    return build


def converted(folder, annotations, model, **state):
    average = {f"module.{name}": value for name, value in model.state_dict().items()}
    torch.save({"state_dict_ema": average, **state}, folder / "c.pth.tar")
    out = folder / "model.safetensors"
    convert(folder / "c.pth.tar", config=folder / "c.yaml", annotations=annotations, out=out)
    return load_model(out)


@pytest.fixture
def pair(build, tmp_path):
    """Their model with random weights, and our conversion of it."""

    def pair(architecture):
        recipe, changes = ARCHITECTURES[architecture]
        _, model = build(recipe, model=NARROW | changes, dataset={"input_dim": 12})
        actions = [{"label": str(number), "label_id": number} for number in range(20)]
        (tmp_path / "a.json").write_text(json.dumps({"database": {"v": {"annotations": actions}}}))
        return stirred(model).eval(), *converted(tmp_path, tmp_path / "a.json", model)

    return pair


@pytest.mark.parametrize(
    ("architecture", "rows", "compared"),
    [
        ("thumos14", 2304, 2304),
        ("thumos14", 1501, 750),  # their padding reaches 23 coarsest strides into the video
        ("cnn", 2304, 2304),
        ("cnn", 1501, 1300),
        ("activitynet", 192, 192),
    ],
)
@torch.no_grad()
def test_outputs_agree_beyond_the_reach_of_its_padding(pair, architecture, rows, compared):
    theirs, _, ours = pair(architecture)
    features = torch.randn(rows, 12)
    levels, masks = theirs.neck(*theirs.backbone(*theirs.preprocessing([{"feats": features.T}])))
    logits = torch.cat(theirs.cls_head(levels, masks), 2)[0].T
    distances = torch.cat(theirs.reg_head(levels, masks), 2)[0].T
    time, _, _, stride = torch.cat(theirs.point_generator(levels)).T
    segments = time[:, None] + distances * stride[:, None] * torch.tensor([-1, 1])

    x = F.pad(features, (0, 0, 0, -rows % 32))[None]
    crop = crop_of(x.shape[1], (0, rows))[None]
    prediction, points = ours(x, crop), Points.of(crop, range(6))
    own, far = (points.crop[0] > 0) & (points.time < compared), time < compared
    assert (distances[far] > 0).any(0).all()
    assert_close(prediction.logits[0, own], logits[far], atol=1e-4, rtol=0)
    # In strides, as the head gives them; fp32 holds a position near 2,304 only to 2.4e-4.
    in_strides = prediction.segments[0, own] / stride[far, None]
    assert_close(in_strides, segments[far] / stride[far, None], atol=1e-4, rtol=1.2e-7)


@pytest.mark.parametrize(("architecture", "rows"), [("thumos14", 2304), ("activitynet", 77)])
def test_detections_agree(pair, architecture, rows):
    theirs, card, ours = pair(architecture)
    features = torch.randn(rows, 12)
    frames = (rows - 1) * card.stride + card.window
    video = {"feats": features.T, "feat_stride": card.stride, "feat_num_frames": card.window}
    if size := card.model.resize:
        resized = F.interpolate(features.T[None], size, mode="linear")[0]
        video = {"feats": resized, "feat_stride": frames / size, "feat_num_frames": frames / size}
    with torch.no_grad():
        [expected] = theirs([video | {"video_id": "v", "fps": 25, "duration": frames / 25}])
    found = Localizer(card, TorchNetwork(ours, "fp32")).detect(features.numpy(), card.timeline(25))

    classes = [card.classes.index(label) for label in found.labels]
    ours = torch.tensor(np.column_stack([found.segments, found.scores, classes])).float()
    wanted = torch.column_stack([expected[key] for key in ("segments", "scores", "labels")])
    wanted = wanted[wanted[:, 1] > wanted[:, 0]]  # we drop what clipping leaves empty
    assert len(ours) == len(wanted) > 90
    assert torch.cdist(wanted, ours, p=torch.inf).amin(1).max() < 1e-3


def test_the_published_thumos14_model_converts_with_every_parameter(build, shared_data, tmp_path):
    _, theirs = build("thumos_i3d.yaml")
    card, ours = converted(tmp_path, shared_data / "thumos14" / "actionformer.json", theirs)
    assert (card.classes[0], card.classes[-1]) == ("BaseballPitch", "VolleyballSpiking")
    assert len({sum(p.numel() for p in model.parameters()) for model in (theirs, ours)}) == 1


@pytest.mark.long
def test_a_model_that_it_trained_keeps_its_score(libs, build, shared_data, tmp_path, capsys):
    random.seed(0)
    salads = shared_data / "50salads"
    annotations, features = salads / "annotations.json", salads / "features"
    dataset = {"json_file": str(annotations), "feat_folder": str(features), "max_seq_len": 576}
    dataset |= {"input_dim": 128, "num_classes": 17, "feat_stride": 1, "num_frames": 1}
    schedule = {"learning_rate": 2e-3, "epochs": 22, "warmup_epochs": 3}
    config, model = build("thumos_i3d.yaml", model=NARROW, dataset=dataset, opt=schedule)

    def loader(subset, batch_size):
        training = subset == "train"
        videos = libs.datasets.make_dataset("thumos", training, [subset], **config["dataset"])
        return torch.utils.data.DataLoader(videos, batch_size, training, collate_fn=list)

    batches, utils = loader("train", 2), libs.utils
    optimizer = utils.make_optimizer(model, config["opt"])
    scheduler = utils.make_scheduler(optimizer, config["opt"], len(batches))
    average = utils.ModelEma(model, decay=0.98)  # their 0.999 would not get far in 500 steps
    for n in range(25):
        utils.train_one_epoch(batches, model, optimizer, scheduler, n, average, 1, None, peer.NEVER)
    evaluator = utils.ANETdetection(annotations, "test", np.linspace(0.3, 0.7, 5), num_workers=1)
    theirs = 100 * utils.valid_one_epoch(
        loader("test", 1), average.module, 0, evaluator=evaluator, print_freq=peer.NEVER
    )

    state = {"optimizer": optimizer.state_dict(), "scheduler": scheduler.state_dict()}
    converted(tmp_path, annotations, average.module, **state)
    detections = tmp_path / "detections.json"
    as_theirs = ["--all", "--precision=fp32"]
    main(["predict", str(features), f"--model={tmp_path}", f"--out={detections}", *as_theirs])
    capsys.readouterr()
    main(["evaluate", f"--annotations={annotations}", f"--detections={detections}", "--json"])
    ours = json.loads(capsys.readouterr().out)["average_mAP"]
    print(f"Average mAP: ActionFormer {theirs:.3f}, converted {ours:.3f}")
    assert theirs > 30
    # Its padding leaks into each video's end, by an amount that depends on the trained weights.
    assert ours == pytest.approx(theirs, abs=0.4)
