"""Does crossval's interval hold the test score of the run on all the same labels?"""

import dist_sstal
from benchmarks.trials import Figures, Trial, run_trials, trained, trial_parser
from dist_sstal.metrics.bootstrap import too_few


def coverage(trial: Trial) -> Figures:
    """`Trusted` is 0 where crossval says that the labels are too few for an interval."""
    result = dist_sstal.crossval(
        trial.out / "crossval", folds=trial.options.folds, settings=trial.settings
    )
    assert result is not None
    (low, high), test = result["npl"]["interval"], trained(trial.out / "npl", trial.settings)
    return {
        "Crossval": result["npl"]["average_mAP"],
        "Low": low,
        "High": high,
        "Test": test,
        "Held": low <= test <= high,
        "Trusted": not too_few(result["npl"]),
    }


if __name__ == "__main__":
    parser = trial_parser("coverage", __doc__, ["hapt", "accel", "swim"])
    parser.add_argument("--folds", type=int, help="as for crossval")
    run_trials(parser, coverage)
