"""The training loop, from a checkpoint or from the start."""

import copy
import time
from collections.abc import Callable
from contextlib import closing
from threading import Event

from dist_sstal.cluster import collectives
from dist_sstal.cluster.device import current_device
from dist_sstal.cluster.preemption import Stopped
from dist_sstal.config import Config
from dist_sstal.errors import UserError
from dist_sstal.model.card import ModelCard
from dist_sstal.model.model_file import Weights, build_detector
from dist_sstal.runs import checkpoints
from dist_sstal.runs.checkpoints import Checkpoint, Progress
from dist_sstal.runs.folder import RunFolder
from dist_sstal.runs.tracking import Tracker
from dist_sstal.streams.batch import Needs
from dist_sstal.streams.class_facts import class_facts
from dist_sstal.streams.loader import Loaded, Loader
from dist_sstal.streams.survey import Survey
from dist_sstal.training.engines import Engines
from dist_sstal.training.gpu_replay import runner
from dist_sstal.training.initial_weights import initial_detector
from dist_sstal.training.objective import Objective
from dist_sstal.training.parts import Parts
from dist_sstal.training.schedule import rates_at
from dist_sstal.training.step import Outcome, Step
from dist_sstal.training.step_metrics import step_metrics

MOST_SKIPS_IN_A_ROW = 20


class Trainer:
    @collectives.in_contact()
    def __init__(
        self,
        card: ModelCard,
        survey: Survey,
        config: Config,
        parts: Parts,
        resumed: Checkpoint | None,
    ) -> None:
        self.survey, self.config = survey, config
        self.progress = resumed.progress if resumed else Progress()
        starts = set(collectives.all_gather_objects(self.progress.step))
        with collectives.together():
            if len(starts) > 1:
                raise UserError(
                    f"The ranks found different checkpoints, of steps {sorted(starts)}. "
                    "Put --out on a file system that all nodes share."
                )
            if resumed:
                student, teacher = (
                    build_detector(card, resumed.parts[side], parts.backbone)
                    for side in ("student", "teacher")
                )
            else:
                student = initial_detector(card, parts.backbone, survey, config)
                teacher = copy.deepcopy(student)
            needs = Needs(student.gap, student.backbone.branches, parts.method.uses_unlabeled)
            self.loader = Loader(survey, config, needs, self.progress.cursors)
        self.engines = Engines(student, teacher, config)
        method = parts.method(config, class_facts(survey, config, needs.gap))
        self.step = Step(
            self.engines, method, Objective(parts.terms, config), len(card.classes), config
        )
        self.step.to(current_device())
        if resumed:
            self.engines.load_optimizer_state(resumed.parts["optimizer"])
            stored = resumed.parts["step"]
            self.step.load_state_dict({name: stored[name] for name in self.step.state_dict()})

    @collectives.in_contact()
    def fit(
        self,
        folder: RunFolder,
        tracker: Tracker | None,
        warned: Event,
        after_burn_in: Callable[[], None],
    ) -> None:
        config, run_step = self.config, runner(self.step, self.config)
        self._began = time.monotonic() - self.progress.seconds
        first_step = self.progress.step + 1
        with closing(self.loader.batches(first_step)) as batches:
            for step in range(first_step, config.steps + 1):
                with collectives.together():
                    loaded = next(batches)
                outcome = run_step(loaded.batch, rates_at(step, config))

                if step == config.burn_in < config.steps:
                    after_burn_in()
                last = step == config.steps
                stop = collectives.any_rank(warned.is_set()) and not last
                if step % config.log_every == 0 or last:
                    self._log(tracker, loaded, outcome)
                due = step % config.checkpoint_every == 0
                if due or last or stop or step % MOST_SKIPS_IN_A_ROW == 0:
                    # While steps fail, a checkpoint would only push out the last good one.
                    failing = self._check_skips(step)
                    if (due and not failing) or last or stop:
                        self._save(folder, loaded)
                if stop:
                    with collectives.together():  # launchers kill the rest when one rank exits
                        if tracker:
                            tracker.close()
                    collectives.say(
                        f"Saved and stopped after step {step}. The same command resumes."
                    )
                    raise Stopped

    def state(self) -> dict[str, Weights]:
        """A checkpoint's tensors. Every rank must call this."""
        return {
            "student": self.engines.weights(self.engines.student),
            "teacher": self.engines.weights(self.engines.teacher),
            "optimizer": self.engines.optimizer_state(),
            "step": {name: value.cpu() for name, value in self.step.state_dict().items()},
        }

    def _check_skips(self, step: int) -> int:
        """How many steps in a row were skipped up to this one. Too many stop the run."""
        in_a_row = int(self.engines.skipped[1])
        with collectives.together():
            if in_a_row >= min(MOST_SKIPS_IN_A_ROW, self.config.steps):
                raise UserError(
                    f"The gradient was not finite in the {in_a_row} steps up to {step}. "
                    "Lower --optimizer.learning_rate, or look for huge feature values."
                )
        return in_a_row

    def _log(self, tracker: Tracker | None, loaded: Loaded, outcome: Outcome) -> None:
        terms = [term.name for term in self.step.objective.terms]
        figures = step_metrics(outcome, terms, loaded, self.survey.training)
        totals = {
            "step": loaded.step,
            "seconds": time.monotonic() - self._began,
            "snippets": int(self.step.snippets),
            "learning_rate": float(self.engines.learning_rate),
            "skipped_steps": int(self.engines.skipped[0]),
        }
        with collectives.together():
            if tracker:
                tracker.log(totals | figures)

    def _save(self, folder: RunFolder, loaded: Loaded) -> None:
        shares = collectives.all_gather_objects(loaded.cursors)
        cursors = {lane: cursor for share in shares for lane, cursor in share.items()}
        seconds = time.monotonic() - self._began
        self.progress = Progress(step=loaded.step, seconds=seconds, cursors=cursors)
        parts = self.state()
        with collectives.together():
            if collectives.is_main():
                checkpoints.save(folder.checkpoints, Checkpoint(self.progress, parts))
