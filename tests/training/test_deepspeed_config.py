import json

import pytest

from dist_sstal.config import Config
from dist_sstal.training.deepspeed_config import deepspeed_config
from tests.helpers import logged


def test_the_users_keys_reach_deepspeed_beside_ours(train, tiny_run, tmp_path, monkeypatch):
    import deepspeed

    engines, initialize = [], deepspeed.initialize

    def recording(**arguments):
        engines.append(initialize(**arguments))
        return engines[-1]

    monkeypatch.setattr(deepspeed, "initialize", recording)
    path = tmp_path / "deepspeed.json"
    path.write_text(json.dumps({"zero_optimization": {"reduce_bucket_size": 5e3}}))
    run = train(tmp_path / "run", {"zero": 2, "runtime.deepspeed": path})
    student = engines[0][0]
    assert (student.zero_optimization_stage(), student.zero_reduce_bucket_size()) == (2, 5000)
    assert logged(run) == pytest.approx(logged(tiny_run), rel=1e-3)


def test_stage_3_gathers_on_the_stream_that_updates_the_teacher(tmp_path):
    from deepspeed.runtime.zero.config import DeepSpeedZeroConfig

    (path := tmp_path / "deepspeed.json").write_text(
        '{"zero_optimization": {"overlap_comm": true}}'
    )
    for settings in ({}, {"runtime.deepspeed": path}):
        section = deepspeed_config(Config.of(settings), stage=3)["zero_optimization"]
        assert DeepSpeedZeroConfig(**section).overlap_comm is False


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"fp16": {"enabled": true}}', "sets fp16.enabled, which the trainer owns. Use --prec"),
        ('{"zero_optimization": {"stage": 3}}', "Use --zero instead"),
        ('{"train_batch_size": 8}', "Use --batch.labeled"),
        (
            '{"zero_optimization": {"stage3_param_persistence_threshold": 9}}',
            "stage3_param_persistence_threshold, which is unknown or could break the method",
        ),
        ('{"steps_per_prnt": 1}', "Did you mean steps_per_print?"),
        ('{"steps_per_print": "auto"}', "steps_per_print cannot be auto"),
        ("[]", "must hold an object"),
        ("{", "is not valid JSON"),
        (None, "There is no DeepSpeed config"),
    ],
)
def test_a_bad_overlay_is_refused_by_name(train, refusal, tmp_path, text, message):
    path = tmp_path / "deepspeed.json"
    if text:
        path.write_text(text)
    said = refusal(train, tmp_path / "run", {"runtime.deepspeed": path})
    assert message in said and str(path) in said
