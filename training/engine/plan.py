"""What to train, on what, and for how long."""

import math
from dataclasses import dataclass, field

from kingmaker.training.engine.loader import Stream
from kingmaker.training.engine.model import Model


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A model's own defaults, which the `train` settings override."""

    epochs: float = 10
    steps: int | None = None  # instead of `epochs`
    min_steps: int = 1  # bounds on what `epochs` gives
    max_steps: int | None = None
    batch_size: int = 256  # over all workers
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
