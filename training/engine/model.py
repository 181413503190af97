"""What the training loop needs of a model."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

Batch = dict[str, Tensor]


class LossTerm(NamedTuple):
    """A loss summed over the rows that have its label, and their count. With `weight` 0 it is only a metric."""

    total: Tensor
    rows: Tensor
    weight: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Spec:
    """All that is needed, beside the weights, to rebuild a model. It is saved as JSON: new fields need defaults."""

    game: str
    mode: str = "5v5"
    hero: int | None = None  # of a model for one hero


class Model(nn.Module):
    """Each kind is a subclass, named `MODEL` in `training.<kind>.model`, that is built from its spec alone."""

    kind: ClassVar[str]
    spec_type: ClassVar[type[Spec]]
    stored_names: ClassVar[dict[str, str]] = {}  # of the weights that have another name in a saved model
    frozen_format: ClassVar[int | None] = None  # set where the class only opens models of that format and earlier

    def __init__(self, spec: Any) -> None:
        super().__init__()
        self.spec = spec
        # Match ids, with those of the models that this one was fine-tuned from.
        self.trained_on: frozenset[str] = frozenset()
        self.validated_on: frozenset[str] = frozenset()

    @classmethod
    def built_in(cls, name: str, game: str, mode: str) -> "Model | None":
        """The model of this name that needs no training, if there is one."""
        return None

    def losses(self, batch: Batch) -> dict[str, LossTerm]:
        """The same terms for every batch, with every trainable parameter in their graph: mask a head, never skip it."""
        raise NotImplementedError

    def penalty(self) -> Tensor | float:
        """Added to the training loss, but not to the validation loss."""
        return 0.0

    def parameter_groups(self) -> Iterable[dict[str, Any]]:
        """Groups for AdamW. A group's `lr_scale` and `decay_scale` multiply the schedule's rate and weight decay."""
        return [{"params": [parameter for parameter in self.parameters() if parameter.requires_grad]}]


def model_type(kind: str, frozen: bool = False) -> type[Model]:
    return importlib.import_module(f"kingmaker.training.{kind}{'.frozen' * frozen}.model").MODEL
