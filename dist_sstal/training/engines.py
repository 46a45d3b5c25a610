"""The student and its moving-average teacher, each in a DeepSpeed engine, under any ZeRO stage."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import deepspeed
import torch
from deepspeed import utils
from torch import Tensor, nn

from dist_sstal.cluster import collectives
from dist_sstal.cluster.device import current_device, wants_bf16
from dist_sstal.config import Config
from dist_sstal.model.detector import Detector
from dist_sstal.model.model_file import Weights
from dist_sstal.training import deepspeed_internals as internals
from dist_sstal.training.deepspeed_config import deepspeed_config
from dist_sstal.training.schedule import Rates

MOMENTS = ("exp_avg", "exp_avg_sq")


class Engines:
    def __init__(self, student: Detector, teacher: Detector, config: Config) -> None:
        self.config, device = config, current_device()
        for detector in (student, teacher):
            detector.to(device)
            detector.bf16 = wants_bf16(config.precision, device)
            detector.backbone.recompute = config.runtime.recompute
            if config.runtime.compile:
                detector.compile(dynamic=False)
        teacher.tells_inside = config.npl.dense
        self.standardize = teacher.standardize
        self.learning_rate = torch.zeros((), device=device)
        self.skipped = torch.zeros(2, dtype=torch.int64, device=device)  # in all, and in a row
        self.optimizer = self._optimizer(student)

        self.student = _engine(student, self.optimizer, config, config.zero)
        if collectives.world_size() == 1 and not config.zero:
            internals.skip_gradient_sum(self.student)
        # An engine without an optimizer can only be whole or fully sharded.
        self.teacher = _engine(teacher, None, config, 3 if config.zero == 3 else 0)
        self.teacher.eval()
        self._pairs = _averaged(teacher), _averaged(student)
        if config.zero:  # or a run whose steps were all skipped would have nothing to save
            self._allocate_optimizer_state()

    def micro_batches(self, rows: int) -> Iterator[slice]:
        """Cut this rank's rows into the parts whose gradients accumulate."""
        parts = min(rows, self.config.runtime.accumulate)
        for part in range(parts):
            self.student.set_gradient_accumulation_boundary(part == parts - 1)
            yield slice(part * rows // parts, (part + 1) * rows // parts)

    def update_student(self, loss: Tensor, rates: Rates) -> None:
        """Backpropagate this rank's share of the loss, and step after the last micro-batch."""
        self.learning_rate.copy_(rates.learning)
        # DeepSpeed averages over ranks, and the shares are meant to add up.
        self.student.backward(loss * collectives.world_size(), scale_wrt_gas=False)
        last = self.student.is_gradient_accumulation_boundary()
        self.student.step()
        if last and self.config.zero:
            self._count(self.skipped.new_tensor(not self.student.was_step_applied()))

    @torch.no_grad()
    def update_teacher(self, rates: Rates) -> None:
        # Under stage 3 both are cut the same way, so each rank averages its own pieces.
        teacher, student = ([internals.held_piece(p) for p in side] for side in self._pairs)
        if rates.teacher.is_cpu:
            torch._foreach_lerp_(teacher, student, rates.teacher.item())
        else:  # lerp takes no device scalar, and reading one would break a CUDA graph
            gaps = torch._foreach_sub(student, teacher)
            torch._foreach_mul_(gaps, rates.teacher)
            torch._foreach_add_(teacher, gaps)

    def weights(self, engine: nn.Module) -> Weights:
        """An engine's whole weights, on the host. Every rank must call this."""
        detector = engine.get_submodule("module")
        with deepspeed.zero.GatheredParameters(list(detector.parameters())):
            return {name: self._on_host(value) for name, value in detector.state_dict().items()}

    def optimizer_state(self) -> Weights:
        """Adam's state by parameter name, for any stage and ranks. Every rank must call this."""
        applied = max(int(state["step"]) for state in self.optimizer.state.values())
        state = {"applied": torch.tensor(applied), "skipped": self._on_host(self.skipped)}
        for key, parameter, moment in self._moments():
            if self.config.zero:
                state[key] = self._on_host(utils.safe_get_full_optimizer_state(parameter, moment))
            else:
                state[key] = self._on_host(self.optimizer.state[parameter][moment])
        return state

    def load_optimizer_state(self, state: Mapping[str, Tensor]) -> None:
        if not self.optimizer.state:
            self._allocate_optimizer_state()
        self.skipped.copy_(state["skipped"])
        for entry in self.optimizer.state.values():
            entry["step"].fill_(int(state["applied"]))
        for key, parameter, moment in self._moments():
            value = state[key].to(parameter.device)
            if self.config.zero == 3:
                utils.safe_set_local_optimizer_state(parameter, _own_piece(value), moment)
            elif self.config.zero:
                utils.safe_set_full_optimizer_state(parameter, value, moment)
            else:
                self.optimizer.state[parameter][moment].copy_(value)

    def _on_host(self, tensor: Tensor) -> Tensor:
        # ZeRO's tensors are views of buffers that it frees or shares; others need no copy.
        return tensor.detach().to("cpu", copy=self.config.zero > 0).contiguous()

    def _moments(self) -> Iterator[tuple[str, nn.Parameter, str]]:
        if self.config.zero in (1, 2):
            internals.link_optimizer_state(self.student)
        for name, parameter in _trained(self.student.module).items():
            for moment in MOMENTS:
                yield f"{moment}/{name}", parameter, moment

    def _allocate_optimizer_state(self) -> None:
        """Adam and ZeRO create their state in the first step, so take one that changes nothing."""
        mean, length = self.student.module.mean, self.config.model.coarsest_stride
        crop = torch.ones(1, length, dtype=torch.int64, device=mean.device)
        hooks = [p.register_hook(torch.zeros_like) for p in _trained(self.student).values()]
        for _ in self.micro_batches(1):
            outputs = self.student(mean.new_zeros(1, length, len(mean)), crop)
            still = Rates(*mean.new_zeros(len(Rates._fields)))
            self.update_student(
                torch.stack([x.sum() for x in outputs if x is not None]).sum(), still
            )
        for hook in hooks:
            hook.remove()
        for entry in self.optimizer.state.values():
            entry["step"].zero_()

    def _optimizer(self, student: Detector) -> torch.optim.AdamW:
        parameters = _trained(student).values()
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if p.dim() > 1]},
            {"params": [p for p in parameters if p.dim() <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(
            groups,
            lr=self.learning_rate,
            weight_decay=self.config.optimizer.weight_decay,
            fused=True,
            capturable=self.learning_rate.is_cuda,
        )
        if self.config.zero == 0:
            optimizer.register_step_pre_hook(self._clip_or_skip)
        return optimizer

    def _clip_or_skip(self, optimizer: Any, *_: object) -> None:
        """Do for stage 0 what the others do: it would apply a step that is not finite.

        Fused Adam reads both values on the device, so this costs no pass and no wait.
        """
        gradients = [p.grad for group in optimizer.param_groups for p in group["params"]]
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        optimizer.grad_scale = ((norm + 1e-6) / self.config.optimizer.clip).clamp(min=1)
        optimizer.found_inf = (~norm.isfinite()).float()
        self._count(optimizer.found_inf.long())

    def _count(self, skipped: Tensor) -> None:
        self.skipped += skipped
        self.skipped[1] *= skipped


def _trained(module: nn.Module) -> dict[str, nn.Parameter]:
    return {name: p for name, p in module.named_parameters() if p.requires_grad}


def _averaged(detector: Detector) -> list[Tensor]:
    """What the teacher follows: the weights, and any running statistics of a user's backbone."""
    buffers = [buffer for buffer in detector.backbone.buffers() if buffer.is_floating_point()]
    return [*detector.parameters(), *buffers]


def _engine(
    detector: Detector, optimizer: torch.optim.Optimizer | None, config: Config, stage: int
) -> Any:
    internals.skip_compiled_operators()
    internals.use_our_process_group()
    warnings.filterwarnings("ignore", r"`torch\.distributed\.\w+` is deprecated")  # its calls
    if stage == 3:  # one gather for each block, instead of one for each of its small layers
        utils.set_z3_leaf_modules(detector, detector.block_types())
    settings = deepspeed_config(config, stage)
    return deepspeed.initialize(model=detector, optimizer=optimizer, config=settings)[0]


def _own_piece(whole: Tensor) -> Tensor:
    """This rank's part under stage 3. DeepSpeed's own setter forgets that the last are padded."""
    ranks = collectives.world_size()
    padded = nn.functional.pad(whole.flatten(), (0, -whole.numel() % ranks))
    return padded.chunk(ranks)[collectives.rank()]
