"""Train on from a split's run with more labels: those suggested, and as many at random."""

import numpy as np

import dist_sstal
from benchmarks.stretches import random_stretches, write_labeled
from benchmarks.trials import Figures, Trial, run_trials, trained, trial_parser
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.split import choose_labeled

USUAL_SHARE = 0.5  # of the time that is labelled already


def suggesting(trial: Trial) -> Figures:
    """Random stretches have the lengths of the suggested ones, so only their places differ."""
    out, settings, options = trial
    data, seed, run = PackedData(settings["data"]), int(settings["seed"]), out / "npl"
    labeled = choose_labeled(data, settings["labeled"], seed).videos
    hidden, ids = np.setdiff1d(data.videos(Role.LABELED), labeled), [data.ids[v] for v in labeled]
    figures = {"Before": trained(run, settings)}
    if options.count:
        amount = f"{options.count}-videos"
        chosen = dist_sstal.suggest(run, count=options.count, out=out / f"{amount}.csv")
        drawn = np.random.default_rng(seed).choice(hidden, options.count, replace=False)
        choices = {
            "Random": ([], ids + [data.ids[video] for video in drawn]),
            "Suggested": ([], ids + [one.id for one in chosen]),
        }
    else:
        minutes = options.minutes or USUAL_SHARE * float(data.index.duration[labeled].sum()) / 60
        amount, figures["Minutes"] = f"{minutes:.1f}-minutes", minutes
        rows = dist_sstal.suggest(run, minutes=minutes, out=out / f"{amount}.csv")
        at_random = random_stretches(data, hidden, [b - a for _, a, b in rows], seed, tiles=True)
        choices = {"Random": (at_random, ids), "Suggested": (rows, ids)}
    more = {key: value for key, value in settings.items() if key != "burn_in"}
    more |= {"init": run, "steps": options.more_steps}
    for name, choice in choices.items():
        table = write_labeled(out / f"{amount}-{name.lower()}.csv", *choice)
        figures[name] = trained(table.with_suffix(""), more | {"labeled": table})
    return figures | {"Gain": figures["Suggested"] - figures["Random"]}


if __name__ == "__main__":
    parser = trial_parser("suggesting", __doc__, ["hapt", "accel", "swim"])
    amounts = parser.add_mutually_exclusive_group()
    amounts.add_argument("--minutes", type=float, help="by default half of those labelled")
    amounts.add_argument("--count", type=int, help="add whole videos in place of minutes")
    parser.add_argument("--more_steps", type=int, default=300, help="with the added labels")
    run_trials(parser, suggesting)
