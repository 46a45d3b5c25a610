"""Feeding the step on a GPU: batches are copied ahead, and the whole step replays as one graph.

The step launches some thousand small kernels, which takes Python several times longer than the
GPU needs to run them.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from dist_sstal.cluster import collectives
from dist_sstal.cluster.device import current_device
from dist_sstal.config import Config
from dist_sstal.streams.batch import Batch
from dist_sstal.training.schedule import Rates
from dist_sstal.training.step import Outcome

StepFunction = Callable[[Batch, Rates], Outcome]
STEPS_BEFORE_RECORDING = 2  # for libraries to choose kernels and for Adam to allocate


def runner(step: StepFunction, config: Config) -> StepFunction:
    if current_device().type != "cuda":
        return step
    record = config.runtime.cuda_graph
    if record is None:
        record = collectives.world_size() == 1 and not config.zero and not config.runtime.deepspeed
    return _CopyingAhead(_Replaying(step) if record else step)


class _CopyingAhead:
    """Copy a batch on a stream of its own, while the GPU still works on the step before."""

    def __init__(self, step: StepFunction) -> None:
        self.step = step
        self.copies, self.previous_done = torch.cuda.Stream(), torch.cuda.Event()

    def __call__(self, batch: Batch, rates: Rates) -> Outcome:
        compute = torch.cuda.current_stream()
        with self.copies:
            inputs = tree_map_only(Tensor, lambda x: x.cuda(non_blocking=True), (batch, rates))
        compute.wait_stream(self.copies)
        for tensor in tree_leaves(inputs):
            tensor.record_stream(compute)
        outcome = self.step(*inputs)
        self.previous_done.synchronize()  # stay one step ahead, or queued batches would pile up
        self.previous_done = compute.record_event()
        return outcome


class _Replaying:
    """Record the step once per batch shape: during the burn-in, and after it."""

    def __init__(self, step: StepFunction) -> None:
        self.step, self.stream = step, torch.cuda.Stream()
        self.rows = self.calls = 0

    def __call__(self, batch: Batch, rates: Rates) -> Outcome:
        if len(batch.features) != self.rows:
            self.rows, self.calls, self.graph = len(batch.features), 0, torch.cuda.CUDAGraph()
        self.calls += 1
        if self.calls <= STEPS_BEFORE_RECORDING:
            return self._rehearse(batch, rates)
        if self.calls == STEPS_BEFORE_RECORDING + 1:
            self.inputs = tree_map_only(Tensor, Tensor.clone, (batch, rates))
            # Thread-local, because the loader's threads pin memory meanwhile.
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.outcome = self.step(*self.inputs)
        torch._foreach_copy_(tree_leaves(self.inputs), tree_leaves((batch, rates)))
        self.graph.replay()
        return self.outcome

    def _rehearse(self, batch: Batch, rates: Rates) -> Outcome:
        """Autograd ties each parameter to the stream of its first use, so use the recording's."""
        torch.cuda.synchronize()
        with self.stream:
            outcome = self.step(batch, rates)
        torch.cuda.synchronize()
        return outcome
