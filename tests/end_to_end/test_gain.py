import json

import dist_sstal


def test_npl_beats_its_control_on_the_built_in_set(tmp_path):
    recipe = {"steps": 250, "burn_in": 100, "batch.row_length": 256, "model.width": 32}
    recipe |= {"optimizer.learning_rate": 0.005, "precision": "fp32"}
    npl, control = (
        dist_sstal.train(tmp_path / method, method=method, settings=recipe)["average_mAP"]
        for method in ("npl", "supervised")
    )
    before = json.loads((tmp_path / "npl" / "burn_in.json").read_text())["average_mAP"]
    assert npl > max(control, before) + 5
