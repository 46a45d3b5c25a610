"""What a GPU needs of the step, checked on any device."""

import itertools

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from dist_sstal.training.gpu_replay import runner
from dist_sstal.training.schedule import rates_at
from tests.helpers import prepared, trainer_of


class Trace(TorchDispatchMode):
    """Every operation with its shapes and constants, and the tensors that Python reads."""

    def __init__(self):
        super().__init__()
        self.operations, self.read = [], []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func is torch.ops.aten._local_scalar_dense.default:
            self.read.append(args[0])
        elif func.namespace == "aten" and "_foreach_lerp" not in str(func):
            given = [x.shape if torch.is_tensor(x) else x for x in tree_leaves(args)]
            self.operations.append((func, given))
        return func(*args, **(kwargs or {}))


def test_every_step_runs_the_same_operations_and_reads_no_result(tiny_data):

    settings = {f"augment.{name}": 0.2 for name in ("vba", "flip", "crossover")}
    settings |= {"labeled": "0.4", "burn_in": 0, "runtime.cuda_graph": False}
    survey, config = prepared(tiny_data, settings)
    trainer = trainer_of(survey, config)
    traces, kept = [], set()

    def traced(batch, rates):
        with Trace() as trace:
            outcome = trainer.step(batch, rates)
        assert all(tensor is rates.teacher for tensor in trace.read)  # on a CPU, for lerp
        traces.append(trace.operations)
        kept.add(int(outcome.teaching.labels.weight.count_nonzero()))
        return outcome

    run = runner(traced, config)
    for loaded in itertools.islice(trainer.loader.batches(1), 6):
        run(loaded.batch, rates_at(loaded.step, config))
    assert len(kept) > 1
    assert all(trace == traces[1] for trace in traces[2:])  # the first allocates Adam's state
