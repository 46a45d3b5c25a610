import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

from dist_sstal.errors import UserError
from dist_sstal.model.model_file import (
    FILE_NAME,
    FORMAT_VERSION,
    build_detector,
    load_model,
    save_model,
)
from tests.model.helpers import ARCHITECTURES, CHANNELS, crop_of, decoding, small_card, stirred


@pytest.mark.parametrize("model", ARCHITECTURES.values(), ids=ARCHITECTURES)
def test_a_model_comes_back_from_its_file_or_its_folder(model, tmp_path):
    card = small_card(decoding(sigma=0.7, span=99), **model)
    detector = stirred(build_detector(card))
    detector.mean.normal_()
    save_model(tmp_path / FILE_NAME, card, detector.state_dict())
    x, crop = torch.randn(1, 32, CHANNELS), crop_of(32, (0, 29))[None]
    for path in (tmp_path, tmp_path / FILE_NAME):
        loaded_card, loaded = load_model(path)
        assert loaded_card == card
        outputs = [one(one.standardize(x), crop) for one in (loaded, detector)]
        assert_close(*outputs, atol=1e-5, rtol=0)


def cut_short(path, card, weights):
    save_model(path, card, weights)
    path.write_bytes(path.read_bytes()[:-100])


def newer(path, card, weights):
    save_model(path, card.model_copy(update={"version": FORMAT_VERSION + 1}), weights)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path, card, weights: None, "There is no model"),
        (lambda path, card, weights: path.touch(), "damaged or not"),
        (lambda path, card, weights: torch.save(weights, path), "damaged or not"),
        (lambda path, card, weights: safetensors.torch.save_file(weights, path), "damaged or not"),
        (lambda path, card, weights: save_model(path, small_card(width=8), weights), "damaged"),
        (lambda path, card, weights: save_model(path, small_card(levels=4), weights), "damaged"),
        (cut_short, "damaged or not"),
        (newer, "newer dist-sstal"),
    ],
)
def test_other_files_are_refused_by_name(write, message, tmp_path):
    card, path = small_card(), tmp_path / "other.safetensors"
    write(path, card, build_detector(card).state_dict())
    with pytest.raises(UserError, match=message) as refusal:
        load_model(path)
    assert str(path) in str(refusal.value)
