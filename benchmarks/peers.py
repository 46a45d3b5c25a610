"""Train ActionFormer and DLC2Action on a split's labelled recordings, and score them as we are.

Each runs its own code on one thread, and never sees a test label. Finished runs are skipped.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import dist_sstal
from benchmarks.accuracy.sets import REAL
from benchmarks.bench import CHECKOUT, PROGRAMS
from benchmarks.programs.peer_task import FOUND, SMOOTHED, Task

SETS = ["swim", "pkummd"]  # those that are standardised, and have a row for each frame
ACTIONFORMER_STEPS = 1050  # 30 for each of its 35 epochs: about as many as we take
DLC2ACTION_EPOCHS = 50  # its default


class Peer(NamedTuple):
    title: str
    command: list[object]
    labels_frames: bool  # segmentation scores want a short list, which ActionFormer does not make


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder with swim/ and pkummd/")
    add("--out", type=Path, required=True, help="the folder for the runs")
    add("--actionformer", type=Path, help="its checkout, with the NMS built")
    add("--dlc2action", type=Path, help="a Python that has it installed")
    add("--batches", nargs="+", type=int, default=[64, 8], help="DLC2Action's; its own is 64")
    add("--sets", nargs="+", choices=SETS, default=SETS)
    add("--splits", nargs="+", type=int, choices=range(3), default=[0], help="also the seeds")
    flags = parser.parse_args()
    if not (peers := chosen(flags)):
        parser.error("give --actionformer, --dlc2action or both")
    rows = [["Set", "Split", "Peer", "Steps", "mAP", "Frame accuracy", "F1@50", "Core-seconds"]]
    rows.append(["---"] * len(rows[0]))
    for name in flags.sets:
        truth = flags.data / REAL[name].folder / "annotations.json"
        for split in flags.splits:
            for key, peer in peers.items():
                folder = flags.out / name / f"split{split}" / key
                run = finished(peer, task(flags.data, name, split), folder)
                steps, seconds = str(run["steps"]), f"{run['core_seconds']:.0f}"
                for title, figures in scores(peer, truth, folder).items():
                    rows.append([REAL[name].title, str(split), title, steps, *figures, seconds])
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


def chosen(flags: argparse.Namespace) -> dict[str, Peer]:
    peers = {}
    if flags.actionformer:
        program = [sys.executable, "-m", f"{PROGRAMS}.peer_actionformer"]
        command = [*program, flags.actionformer.absolute(), ACTIONFORMER_STEPS]
        peers["actionformer"] = Peer("ActionFormer", command, labels_frames=False)
    for batch in flags.batches if flags.dlc2action else []:
        # Not resolved: a virtual environment's Python is a link to one without its packages.
        program = [flags.dlc2action.absolute(), "-m", f"{PROGRAMS}.peer_dlc2action"]
        command = [*program, DLC2ACTION_EPOCHS, batch]
        title = f"DLC2Action, batch {batch}"
        peers[f"dlc2action-{batch}"] = Peer(title, command, labels_frames=True)
    return peers


def task(data: Path, name: str, split: int) -> Task:
    files = REAL[name].pack_flags(data)
    database = json.loads(files["annotations"].read_text())["database"]
    ids = Path(REAL[name].labeled(data, split)).read_text().split()
    labeled = {video: database[video] for video in ids}
    test = {
        video: {"fps": entry["fps"], "duration": entry["duration"]}
        for video, entry in database.items()
        if entry["subset"] == "test"
    }
    classes = sorted({one["label"] for entry in labeled.values() for one in entry["annotations"]})
    return Task(str(files["features"].absolute()), classes, labeled, test, seed=split)


def finished(peer: Peer, given: Task, folder: Path) -> dict[str, Any]:
    """The steps, and the CPU time of the whole process: start, training and prediction."""
    if not (result := folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)  # a run that was cut short begins again
        folder.mkdir(parents=True)
        given.write(folder)
        alone = {"PYTHONPATH": str(CHECKOUT), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        began = children_seconds()
        log, errors = folder / "output.txt", folder / "errors.txt"
        with log.open("w") as out, errors.open("w") as err:
            words = [*map(str, peer.command)]
            done = subprocess.run(words, cwd=folder, env=os.environ | alone, stdout=out, stderr=err)
        if done.returncode:
            sys.exit(f"{peer.title} failed:\n{errors.read_text()[-3000:]}")
        answer = json.loads(log.read_text().splitlines()[-1])
        result.write_text(json.dumps(answer | {"core_seconds": children_seconds() - began}))
    return json.loads(result.read_text())


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def scores(peer: Peer, truth: Path, folder: Path) -> dict[str, list[str]]:
    """The cells of each of the peer's rows."""

    def cells(file: str) -> list[str]:
        metrics = "map,segmentation" if peer.labels_frames else "map"
        scored = dist_sstal.evaluate(truth, folder / file, subset="test", metrics=metrics)
        if not peer.labels_frames:
            return [f"{scored['average_mAP']:.1f}", "", ""]
        figures = scored["average_mAP"], scored["frame_accuracy"], scored["F1"]["0.5"]
        return [f"{figure:.1f}" for figure in figures]

    smoothed = {f"{peer.title}, smoothed": cells(SMOOTHED)} if peer.labels_frames else {}
    return {peer.title: cells(FOUND)} | smoothed


if __name__ == "__main__":
    main()
