"""What to train, on what, and for how long."""

import math
from dataclasses import dataclass, field, replace

from kingmaker.training.engine.loader import Stream
from kingmaker.training.engine.model import Model

# With fewer rows of a step than this, a worker spends most of it starting kernels and exchanging gradients.
GPU_ROWS, CPU_ROWS = 1024, 128


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A model's own defaults, which the `train` settings override."""

    epochs: float = 10
    steps: int | None = None  # instead of `epochs`
    min_steps: int = 1  # bounds on what `epochs` gives
    max_steps: int | None = None
    batch_size: int = 256  # over all workers
    per_worker: bool = False  # or for each, which makes the model depend on their number
    learning_rate: float = 1e-3
    decay: bool = True  # a short warm-up, then a straight line to zero; else the rate is constant
    weight_decay: float = 0.0
    clip: float | None = None  # of the gradient's norm
    validations: int = 10  # spread evenly over the steps
    validation_rows: int = 200_000  # at most
    patience: int = 4  # validations without a new best before stopping
    tolerance: float = 0.0  # later weights are preferred while their validation loss is within this of the lowest
    precision: str = "auto"  # bfloat16 on a GPU that has it, else float32
    compile: bool = False
    checkpoint_every_s: float = 60.0
    seed: int = 0

    def on(self, workers: int) -> "Schedule":
        return replace(self, batch_size=self.batch_size * workers, per_worker=False) if self.per_worker else self

    def busy_workers(self, gpu: bool, available: int) -> int:
        """As many as a step keeps busy. It is a power of two, for which the loader gives the same steps."""
        if self.per_worker:
            return available
        return 1 << max(min(self.batch_size // (GPU_ROWS if gpu else CPU_ROWS), available).bit_length() - 1, 0)

    def total_steps(self, rows: int) -> int:
        by_epochs = max(math.ceil(self.epochs * math.ceil(rows / self.batch_size)), self.min_steps)
        return self.steps or min(by_epochs, self.max_steps or by_epochs)

    def rate(self, step: int, total: int) -> float:
        if not self.decay:
            return self.learning_rate
        return self.learning_rate * min((step + 1) / max(1, total // 20), 1 - step / total)


@dataclass
class Plan:
    """It is pickled to the workers. With no `train` stream the model is already fitted, and the loop is skipped."""

    model: Model
    train: Stream | None = None
    validation: Stream | None = None
    schedule: Schedule = field(default_factory=Schedule)
