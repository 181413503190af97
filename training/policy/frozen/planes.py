"""The image encoders, which round a unit to its pixel in their own way and also give their first feature map."""

from torch import Tensor

from kingmaker.pipelines.tables.samples.layout import SCALE, VIEW
from kingmaker.training.policy.planes import ImageEncoder, Points


def encoded(encoder: ImageEncoder, units: Tensor, local: bool) -> tuple[Tensor, Tensor]:
    """[batch, side, side, channels] and [batch, image], from unit lists [batch, rows, 4]."""
    pixels = encoder.first.pixels
    if local:
        places = (units[..., 1:3] - units[:, :1, 1:3]) * (pixels / 2 / SCALE / VIEW) + pixels / 2
    else:
        places = (units[..., 1:3] * (pixels / 2 / SCALE) + pixels / 2).clamp(0, pixels - 1)
    shown = (units[..., 0] > 0) & ((places >= 0) & (places < pixels)).all(2)
    column, row = places.clamp(0, pixels - 1).long().unbind(2)
    drawn = Points(units[..., 0].long(), (row * pixels + column).where(shown, pixels**2), units[..., 3] / SCALE)
    features = encoder.first(drawn).relu()
    return features, encoder.code(encoder.layers(features).flatten(1))
