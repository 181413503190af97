"""The one training loop. It runs alone, or as one rank of a `torch.distributed` group that is already set up."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.engine.loader import Loader, StepBatch
from kingmaker.training.engine.model import Batch, Model
from kingmaker.training.engine.plan import Plan

# Reading a loss makes a GPU wait, so progress, divergence and the checkpoint clock are looked at only this often.
LOOK_EVERY = 10
LOADER_THREADS = 6

Checkpoint = dict[str, Any]  # tensors and plain values, for `torch.load(weights_only=True)`


class DivergedError(KingmakerError):
    """The loss is not finite. Trying again from a checkpoint would not help."""


@dataclass(frozen=True)
class Progress:
    """`metrics` is empty except at a validation."""

    step: int
    steps: int
    loss: float
    metrics: dict[str, float]


@dataclass
class BestWeights:
    """The weights that early stopping has chosen so far."""

    step: int = 0
    lowest: float = math.inf
    misses: int = 0
    weights: dict[str, Tensor] = field(default_factory=dict)


def fit(
    plan: Plan,
    device: torch.device | str = "cpu",
    resume: Checkpoint | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    on_checkpoint: Callable[[Checkpoint], None] | None = None,
) -> Model:
    """Train `plan.model` in place and leave it on the CPU with its best weights. Every rank calls the hooks."""
    if plan.train is not None:
        loop = _Loop(plan, torch.device(device))
        if resume is not None:
            loop.restore(resume)
        torch.set_flush_denormal(True)  # weights that decay to nothing would slow a CPU tenfold
        try:
            loop.run(on_progress, on_checkpoint)
        finally:
            torch.set_flush_denormal(False)
        plan.model.load_state_dict(loop.best.weights)
    return plan.model.cpu().eval()


class _Objective(nn.Module):
    """Puts the losses and the penalty inside the one `forward` that DDP watches."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, dict[str, float], Tensor | float]:
        terms = self.model.losses(batch)
        totals = torch.stack([term.total.float() for term in terms.values()])
        rows = torch.stack([term.rows.detach().float() for term in terms.values()])
        return totals, rows, {name: term.weight for name, term in terms.items()}, self.model.penalty()


class _Loop:
    def __init__(self, plan: Plan, device: torch.device) -> None:
        assert plan.train is not None
        self.device, self.on_gpu = device, device.type == "cuda"
        self.rank, self.workers = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self.schedule = schedule = plan.schedule.on(self.workers)
        self.model = plan.model.to(device)
        self.objective = _Objective(self.model)
        self.shared: Any = self.objective
        if self.workers > 1:
            self.shared = nn.parallel.DistributedDataParallel(self.shared, broadcast_buffers=False)
        if schedule.compile:
            self.shared = torch.compile(self.shared)
        self.optimizer = torch.optim.AdamW(
            list(self.model.parameter_groups()), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        for group in self.optimizer.param_groups:
            group["weight_decay"] *= group.get("decay_scale", 1.0)
        self.bfloat16 = schedule.precision == "bfloat16" or (
            schedule.precision == "auto" and self.on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        helpers = min(torch.get_num_threads(), LOADER_THREADS) if self.on_gpu else 0  # a CPU's cores are all busy
        pin = next(self.model.parameters()).device.index if self.on_gpu else None
        self.train, self.validation = (
            Loader(stream, schedule.batch_size, schedule.seed, self.rank, self.workers, helpers, pin)
            if stream
            else None
            for stream in (plan.train, plan.validation)
        )
        self.step, self.steps = 0, schedule.total_steps(plan.train.rows)
        self.best = BestWeights()
        self.weights: dict[str, float] = {}
        self.term_weights = torch.empty(0)

    def run(self, on_progress: Callable[[Progress], None] | None, on_checkpoint: Any) -> None:
        assert self.train is not None
        if self.finished:
            return
        interval = math.ceil(self.steps / self.schedule.validations)
        saved_at = time.monotonic()
        sums: list[Tensor] = []
        recent: list[Tensor] = []
        self.model.train()
        for step in self.train.steps(self.step, self.steps):
            recent.append(self._learn(step))
            validating = self.step % interval == 0 or self.step == self.steps
            if self.step % LOOK_EVERY and not validating:
                continue
            sums.append(self._summed(torch.stack(recent).sum(0)))
            recent.clear()
            loss = self._means(sums[-1], "training")["training/loss"]
            metrics = {}
            if validating:
                metrics = self._means(torch.stack(sums).sum(0), "training") | self._validate()
                sums.clear()
            if on_progress:
                on_progress(Progress(self.step, self.steps, loss, metrics))
            due = torch.tensor(float(time.monotonic() - saved_at >= self.schedule.checkpoint_every_s))
            if on_checkpoint and (self._summed(due.to(self.device)).item() or self.finished):
                on_checkpoint(self.checkpoint())
                saved_at = time.monotonic()
            if self.finished:
                return

    @property
    def finished(self) -> bool:
        return self.step >= self.steps or self.best.misses >= self.schedule.patience

    def checkpoint(self) -> Checkpoint:
        """The step is also the loader's position and, with the seed, the random state."""
        return {
            "step": self.step,
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "best": vars(self.best).copy(),
        }

    def restore(self, checkpoint: Checkpoint) -> None:
        self.step, self.best = checkpoint["step"], BestWeights(**checkpoint["best"])
        self.model.load_state_dict(checkpoint["model"])
        self.optimizer.load_state_dict(checkpoint["optimizer"])

    def _learn(self, step: StepBatch) -> Tensor:
        """One update. Returns this worker's totals and rows, [2, terms]."""
        seed = hash((self.schedule.seed, self.step, self.rank)) % 2**63
        (torch.cuda.manual_seed if self.on_gpu else torch.default_generator.manual_seed)(seed)
        for group in self.optimizer.param_groups:
            group["lr"] = self.schedule.rate(self.step, self.steps) * group.get("lr_scale", 1.0)
        totals, rows, penalty = self._forward(self.shared, step)
        # DDP averages the gradients, so each worker's part of the global mean is scaled up by their number.
        means = totals * self.workers / self._summed(rows.clone()).clamp(min=1e-12)
        self.optimizer.zero_grad()
        ((means * self.term_weights).sum() + penalty).backward()
        if self.schedule.clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.schedule.clip)
        self.optimizer.step()
        self.step += 1
        return torch.stack([totals.detach(), rows])

    def _forward(self, objective: Any, step: StepBatch) -> tuple[Tensor, Tensor, Tensor | float]:
        batch = {name: values.to(self.device, non_blocking=True) for name, values in step.batch.items()}
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            totals, rows, weights, penalty = objective(batch)
        if weights != self.weights:
            self.weights, self.term_weights = weights, torch.tensor(list(weights.values()), device=self.device)
        return totals * step.real, rows * step.real, penalty

    @torch.no_grad()
    def _validate(self) -> dict[str, float]:
        """Score the validation rows and update `best`. With none, the latest weights are the best."""
        metrics = {}
        if self.validation is not None and self.validation.rows:
            steps = min(
                self.validation.epoch_steps, math.ceil(self.schedule.validation_rows / self.schedule.batch_size)
            )
            self.model.eval()
            parts = [torch.stack(self._forward(self.objective, step)[:2]) for step in self.validation.steps(0, steps)]
            self.model.train()
            metrics = self._means(self._summed(torch.stack(parts).sum(0)), "validation")
        loss = metrics.get("validation/loss", 0.0)
        if loss <= self.best.lowest + self.schedule.tolerance:
            weights = {name: value.detach().to("cpu", copy=True) for name, value in self.model.state_dict().items()}
            self.best = BestWeights(self.step, min(loss, self.best.lowest), 0, weights)
        else:
            self.best.misses += 1
        return metrics

    def _means(self, sums: Tensor, split: str) -> dict[str, float]:
        metrics = {f"{split}/loss": 0.0}
        for (name, weight), total, rows in zip(self.weights.items(), *sums.tolist(), strict=True):
            metrics[f"{split}/{name}_rows"] = rows
            if rows:
                metrics[f"{split}/{name}"] = total / rows
                metrics[f"{split}/loss"] += weight * total / rows
        if not math.isfinite(metrics[f"{split}/loss"]):
            raise DivergedError(
                f"the {split} loss is not finite by step {self.step}, so training stopped and nothing was registered; "
                "try a lower train.learning_rate"
            )
        return metrics

    def _summed(self, values: Tensor) -> Tensor:
        if self.workers > 1:
            dist.all_reduce(values)
        return values
