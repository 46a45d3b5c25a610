"""What all cases share: the machine, a process for each measurement, and the form of a result."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

CHECKOUT = Path(__file__).resolve().parents[1]
PROGRAMS = "benchmarks.programs"
PEER, TIMED = f"{PROGRAMS}.peer", f"{PROGRAMS}.timed"
REPEATS, ENOUGH_SECONDS = 5, 12
Lap = tuple[float, float]  # the work done, and the seconds it took


class Failed(Exception):
    """A measured process ended badly. The message is the end of its output."""


@dataclass(frozen=True)
class Machine:
    name: str
    cuda: bool
    torch: str
    flops: dict[str, float]  # of a large matrix product, by each precision that is native


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_bytes: int

    @property
    def answer(self) -> Any:
        """The JSON that the process printed last."""
        return json.loads(self.output.splitlines()[-1])

    @property
    def in_calls(self) -> float:
        """The seconds that the program `timed` saw in all its functions."""
        return sum(map(sum, self.answer.values()))


@dataclass
class Result:
    rate: float  # all the work over all the time
    unit: str
    spread: float | None  # the laps' standard deviation, as a share of the rate
    peak_bytes: int
    shares: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, laps: Sequence[Lap], unit: str, peak_bytes: int) -> Self:
        work, seconds = np.array(laps, float).T
        rate = float(work.sum() / seconds.sum())
        spread = float(np.std(work / seconds, ddof=1) / rate) if len(laps) > 1 else None
        return cls(rate, unit, spread, peak_bytes)

    @classmethod
    def pooled(cls, rounds: Sequence[Self]) -> Self:
        """Rounds of equal work as one result, whose spread is that between them."""
        if len(rounds) == 1:
            return rounds[0]
        laps, peak = [(1, 1 / one.rate) for one in rounds], max(one.peak_bytes for one in rounds)
        result = cls.of(laps, rounds[0].unit, peak)
        result.shares = {k: float(np.mean([r.shares[k] for r in rounds])) for k in rounds[0].shares}
        return result

    def __str__(self) -> str:
        text = f"{self.rate:,.0f} {self.unit}/s"
        if self.unit in ("videos", "runs"):
            text = f"{1 / self.rate:.3g} s a {self.unit.removesuffix('s')}"
        return text + ("" if self.spread is None else f" ± {self.spread:.0%}")


@dataclass(frozen=True)
class Bench:
    peer: Path
    data: Path
    scratch: Path
    quick: bool

    @cached_property
    def machine(self) -> Machine:
        return Machine(**self._run(f"{PROGRAMS}.machine", [], one_core=True).answer)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, module: str, *words: object) -> Finished:
        """Run `python -m module words`. Without a GPU, its loaders share one core with it."""
        return self._run(module, words, one_core=not self.machine.cuda)

    def repeat(
        self, unit: str, lap: Callable[[Finished], Lap], module: str, *words: object
    ) -> Result:
        """One process for each lap. Slow ones run only twice."""
        laps, peaks, began = [], [], time.perf_counter()
        for _ in range(1 if self.quick else REPEATS):
            done = self.run(module, *words)
            laps.append(lap(done))
            peaks.append(done.peak_bytes)
            if len(laps) > 1 and time.perf_counter() - began > ENOUGH_SECONDS:
                break
        return Result.of(laps, unit, max(peaks))

    def whole_runs(self, module: str, *words: object) -> Result:
        return self.repeat("runs", lambda done: (1, done.seconds), module, *words)

    def _run(self, module: str, words: Sequence[object], one_core: bool) -> Finished:
        peak = self.folder() / "peak"
        watched = [f"{PROGRAMS}.watch", peak, int(one_core), module, *words]
        paths = filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")])
        environment = {"PYTHONPATH": os.pathsep.join(paths), "WANDB_MODE": "offline"}
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", *map(str, watched)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - began
        if done.returncode:
            raise Failed(done.stderr[-3000:] or f"Its exit status was {done.returncode}.")
        return Finished(done.stdout, seconds, int(peak.read_text()))


@dataclass(frozen=True)
class Case:
    work: str
    variant: str  # begins with its side: ours, peer, or the plain operation that sets the bar
    measure: Callable[[Bench], Result]
    needs_cuda: bool = False

    @property
    def name(self) -> str:
        return f"{self.work}/{self.variant}"

    @property
    def side(self) -> str:
        return self.variant.partition("-")[0]

    def lacks(self, machine: Machine) -> str | None:
        if self.needs_cuda and not machine.cuda:
            return "GPU"
        return "native bf16" if "bf16" in self.variant and "bf16" not in machine.flops else None
