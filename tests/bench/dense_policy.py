"""Policy training on unit lists, and on dense planes from a DataLoader. It needs only PyTorch, NumPy and pyarrow."""

import dataclasses
import itertools

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import torch
from torch import nn
from torch.utils.data import DataLoader, default_collate

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.packing import pack
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.plan import Plan, Schedule
from kingmaker.training.engine.row_groups import row_groups
from kingmaker.training.policy import features
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.planes import PIXELS, PLANES
from kingmaker.training.policy.spec import PolicySpec

PLANE_COUNT = len(PLANES)
DRAWN_ROWS = 1024  # drawn beforehand and kept in memory, which is kinder to the baseline than reading them


@dataclasses.dataclass(frozen=True)
class Job:
    files: list
    steps: int
    batch_size: int = 256
    device: str = "cpu"
    preset: str = "default"

    def plan(self, precision, compiled=False):
        torch.manual_seed(0)
        model = Policy(PolicySpec(game="arena", preset=self.preset, heroes=tuple(range(1, 21))))
        dataset = ds.dataset(self.files)
        stream = Samples(dataset.schema, row_groups(dataset, None)).stream()
        return Plan(
            model,
            stream,
            None,
            Schedule(steps=self.steps, batch_size=self.batch_size, precision=precision, compile=compiled),
        )


def write_random_samples(path, rows):
    """Samples of a 5v5 game's size, for machines that cannot run the ETL."""
    random = np.random.default_rng(0)
    shapes = [
        (10, len(layout.HERO_FEATURES)),
        (len(layout.NEARBY), len(layout.BODY)),
        (len(layout.OWN_FEATURES),),
        (80, 4),
    ]
    heroes, nearby, own, units = (random.integers(1, 1024, (rows, *shape), np.int16) for shape in shapes)
    units[..., 0] = random.integers(1, len(layout.PLANES), (rows, 80))
    columns = pack(layout.Observations(random.integers(1, 21, (rows, 10), np.int32), heroes, nearby, own, units))
    columns |= {head: random.integers(0, classes, rows) for head, classes in features.HEADS.items()}
    columns |= {
        "scene": random.choice(layout.SCENES, rows),
        "action": np.array(ACTIONS)[columns["action"]],
        "target_kind": np.array(layout.TARGET_KINDS)[np.array(layout.CANDIDATE_KINDS)[columns["target_slot"]]],
    }
    pq.write_table(pa.table(columns | {"weight": np.ones(rows, np.float32)}), path, 2048, compression="zstd")


def draw(units, pixels, planes=PLANE_COUNT):
    """Dense planes, [batch, 2 × planes, pixels, pixels]."""
    at = units.plane * 2 * (pixels**2 + 1) + units.pixel
    image = units.value.new_zeros(len(at), planes * 2 * (pixels**2 + 1))
    image.scatter_add_(
        1, torch.cat([at, at + pixels**2 + 1], 1), torch.cat([torch.ones_like(units.value), units.value], 1)
    )
    return image.view(len(at), planes * 2, -1)[..., :-1].unflatten(2, (pixels, pixels)).contiguous()


class DenseConvolution(nn.Module):
    """The output of a sparse convolution, from drawn planes."""

    def __init__(self, sparse):
        super().__init__()
        self.sparse = sparse

    def forward(self, image):
        layer = self.sparse
        after = (layer.side - 1) * layer.stride + layer.kernel - layer.pixels - layer.before
        weight = layer.weight.unflatten(0, (-1, layer.kernel, layer.kernel)).permute(4, 0, 3, 1, 2).flatten(1, 2)
        image = nn.functional.pad(image, (layer.before, after) * 2) if layer.before or after else image
        return nn.functional.conv2d(image, weight, layer.bias, layer.stride).permute(0, 2, 3, 1)


def make_dense(network):
    for encoder in network.images:
        encoder.first = DenseConvolution(encoder.first)


def with_planes(network, batch):
    whole, local = map(draw, network.inputs(batch).planes, PIXELS)
    return batch | {"global_planes": whole, "local_planes": local}


def loss_of(model, batch):
    return sum(
        term.weight * term.total / term.rows.clamp(min=1) for term in model.losses(batch).values() if term.weight
    )


def on_unit_lists(job, clock, precision="auto", compiled=False):
    """The loop of `kingmaker train`, reading Parquet. Returns the loss of the first samples at the first weights."""
    warm = job.plan(precision, compiled)
    loss = loss_of(warm.model, next(warm.train.in_order(64))).item()
    fit(dataclasses.replace(warm, schedule=dataclasses.replace(warm.schedule, steps=3)), job.device)
    clock.units = job.steps * job.batch_size
    with clock:
        fit(job.plan(precision, compiled), job.device)
    return loss


def on_dense_planes(job, clock):
    plan = job.plan("float32")
    drawn = with_planes(plan.model.network, next(plan.train.in_order(DRAWN_ROWS)))
    make_dense(plan.model.network)
    rows = [{name: values[row] for name, values in drawn.items()} for row in range(len(drawn["own"]))]
    loss = loss_of(plan.model, default_collate(rows[:64])).item()
    on_gpu, steps = job.device == "cuda", max(job.steps // 5, 3)
    rows = list(itertools.islice(itertools.cycle(rows), (steps + 2) * job.batch_size))
    workers = {"num_workers": 4, "pin_memory": True, "multiprocessing_context": "fork"} if on_gpu else {}
    loader = iter(DataLoader(rows, job.batch_size, shuffle=True, **workers))
    model = plan.model.to(job.device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def learn(count):
        for batch in itertools.islice(loader, count):
            optimizer.zero_grad()
            last = loss_of(model, {name: each.to(job.device, non_blocking=True) for name, each in batch.items()})
            last.backward()
            optimizer.step()
        return last.item()

    learn(2)
    clock.units = steps * job.batch_size
    with clock:
        learn(steps)
    return loss


def close(ours, theirs):
    return np.allclose(ours, theirs, rtol=1e-4, atol=1e-4)
