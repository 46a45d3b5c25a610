import pytest

from dist_sstal.config import Config, read_settings
from dist_sstal.errors import UserError
from tests.helpers import ROOT


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "recipe.yaml").write_bytes(text.encode(encoding))
    return Config.of(read_settings(tmp_path / "recipe.yaml"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_mean_what_was_typed(tmp_path, encoding):
    text = "data: 2024_01\r\nseed: 010\r\nmodel:\r\noptimizer:\r\n  learning_rate: 1e-4\r\n"
    config = read(tmp_path, text + "npl.rank: no\r\ntiou: [0.5, 0.75]", encoding)
    assert (config.data, config.seed, config.optimizer.learning_rate) == ("2024_01", 10, 1e-4)
    assert (config.npl.rank, config.tiou) == (False, (0.5, 0.75))


def test_data_none_is_a_name_and_not_the_built_in_set(tmp_path):
    assert read(tmp_path, "data: none").data == "none"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("width: 3", "Did you mean --model.width"),
        ("steps: 1\nsteps: 2", "steps is set twice"),
        ("model:\n\twidth: 64", "not valid YAML"),
        ("steps:100", "key: value"),
        ("augment:\n  drop: 2", "augment.drop cannot be 2"),
        ("steps: " + "[" * 5000, "not valid YAML"),
        ("#" * 100_000, "too large"),
    ],
    ids=range(7),
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda p: p.name)
def test_recipes_survive_being_saved(path, tmp_path):
    config = Config.of(read_settings(path))
    assert read(tmp_path, config.to_yaml()) == config != Config()
