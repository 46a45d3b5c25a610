"""Feeding the step on a GPU: batches are copied ahead, and the whole step replays as one graph.

The step launches some thousand small kernels, which takes Python several times longer than the
GPU needs to run them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook
from torch.utils._pytree import tree_leaves, tree_map_only

from dist_sstal.cluster import collectives
from dist_sstal.cluster.device import current_device
from dist_sstal.config import Config
from dist_sstal.errors import tell

type StepFunction[Outcome = Any] = Callable[..., Outcome]  # takes tensors, in any nesting
STEPS_BEFORE_RECORDING = 2  # for libraries to choose kernels and for Adam to allocate


def runner[Outcome](step: StepFunction[Outcome], config: Config) -> StepFunction[Outcome]:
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

    def __call__(self, *on_host: Any) -> Any:
        compute = torch.cuda.current_stream()
        with self.copies:
            inputs = tree_map_only(Tensor, lambda x: x.cuda(non_blocking=True), on_host)
        compute.wait_stream(self.copies)
        for tensor in _tensors(inputs):
            tensor.record_stream(compute)
        outcome = self.step(*inputs)
        self.previous_done.synchronize()  # stay one step ahead, or queued batches would pile up
        self.previous_done = compute.record_event()
        return outcome


class _Replaying:
    """Record the step once per batch shape: during the burn-in, and after it."""

    def __init__(self, step: StepFunction) -> None:
        self.step, self.stream = step, torch.cuda.Stream()
        self.shapes: list[torch.Size] = []
        self.optimizers: set[Optimizer] = set()
        self.calls, self.recordable = 0, True

    def __call__(self, *inputs: Any) -> Any:
        if (shapes := [tensor.shape for tensor in _tensors(inputs)]) != self.shapes:
            self.shapes, self.calls, self.graph = shapes, 0, torch.cuda.CUDAGraph()
        self.calls += 1
        if self.recordable and self.calls == STEPS_BEFORE_RECORDING + 1:
            self._record(inputs)
        if not self.recordable or self.calls <= STEPS_BEFORE_RECORDING:
            return self._run_eagerly(inputs)
        torch._foreach_copy_(_tensors(self.inputs), _tensors(inputs))
        self.graph.replay()
        return self.outcome

    def _record(self, inputs: tuple) -> None:
        self.inputs = tree_map_only(Tensor, Tensor.clone, inputs)
        # Thread-local, because the loader's threads pin memory meanwhile.
        recording = torch.cuda.graph(
            self.graph, stream=self.stream, capture_error_mode="thread_local"
        )
        try:
            with self.stream, recording:  # a recording that cannot begin leaves its stream set
                self.outcome = self.step(*self.inputs)
        except Exception as error:  # a true fault of the step is raised again without the graph
            # Recording runs no kernel, so the weights are untouched and new gradients are garbage.
            for optimizer in self.optimizers:
                optimizer.zero_grad()
            self.recordable, self.inputs, self.outcome = False, (), None
            self.graph = torch.cuda.CUDAGraph()  # frees the failed one's memory
            cause = str(error.__context__ or error).partition("\n")[0]
            tell(f"Recording a CUDA graph failed ({cause}). Training goes on without one, slower.")

    def _run_eagerly(self, inputs: tuple) -> Any:
        """Autograd ties each parameter to the stream of its first use, so use the recording's."""
        compute = torch.cuda.current_stream()
        self.stream.wait_stream(compute)
        noting = register_optimizer_step_post_hook(lambda used, *_: self.optimizers.add(used))
        with self.stream, noting:
            outcome = self.step(*inputs)
        compute.wait_stream(self.stream)
        return outcome


def _tensors(tree: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]
