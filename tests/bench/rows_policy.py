"""The policy on one core, against the same network on dense planes. Both sides use float32."""

import functools
import itertools
import time

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.tables.samples.layout import GLOBAL_PIXELS, LOCAL_PIXELS
from kingmaker.pipelines.tables.samples.observer import LineUps
from kingmaker.training.engine.loader import Loader
from kingmaker.training.policy.agent import Agent
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.paper import CONVOLUTIONS, IMAGE, TRUNK
from kingmaker.training.policy.planes import ImageEncoder, points
from kingmaker.training.policy.spec import PolicySpec
from tests.bench import dense_policy
from tests.bench.dense_policy import Job, close, draw, make_dense, with_planes
from tests.bench.harness import Row
from tests.bench.rows_etl import simulated, with_lake


def arena_lake():
    return with_lake(simulated("ticks", 6))[1]


def one_core(contender, given, clock):
    torch.set_num_threads(1)
    return contender(given, clock)


def loading(helpers, job, clock):
    """Decoding, shuffling and collating, at a GPU's batch size. The first pass reads the Parquet; it counts."""
    stream = job.plan("float32").train
    loader = Loader(stream, 4096, 0, helpers=helpers)
    clock.units = stream.rows
    with clock:
        return sum(len(step.batch["own"]) for step in loader.steps(0, loader.epoch_steps))


def training_job(size):
    return Job(Lake(arena_lake()).files("samples"), 60 if size == "small" else 300)


class PaperShapes(nn.Module):
    """The `paper` preset's encoders and trunk over 56 × 24 × 24, 60 × 31 × 31 and 2,334 numbers.

    A plane has two channels, so the paper's 59 local ones become 60.
    """

    def __init__(self):
        super().__init__()
        self.images = nn.ModuleList(
            [ImageEncoder(GLOBAL_PIXELS, CONVOLUTIONS, IMAGE, 28), ImageEncoder(LOCAL_PIXELS, CONVOLUTIONS, IMAGE, 30)]
        )
        self.vector = nn.Linear(2334, TRUNK)
        self.trunk = nn.Sequential(nn.Linear(TRUNK + 2 * IMAGE, TRUNK), nn.ReLU(), nn.Linear(TRUNK, 10))

    def forward(self, vector, *planes):
        codes = [encoder(each) for encoder, each in zip(self.images, planes, strict=True)]
        return self.trunk(torch.cat([self.vector(vector), *codes], 1).relu()).logsumexp(1).mean()


def at_paper_shapes(steps, clock, dense):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, rows = PaperShapes(), 128 * steps
    vector, units = torch.randn(rows, 2334), torch.randint(-1024, 1024, (rows, 100, 4))
    units[..., 0] = torch.randint(1, 28, (rows, 100))
    units[:, :30, 1:3] //= 4  # a third of them in the local view
    whole, local = points(units)
    inputs = (draw(whole, GLOBAL_PIXELS, 28), draw(local, LOCAL_PIXELS, 30)) if dense else (units,)
    if dense:
        make_dense(model)
    optimizer, losses = torch.optim.AdamW(model.parameters(), 1e-4, fused=True), []
    clock.units = 128
    for vectors, *planes in DataLoader(TensorDataset(vector, *inputs), 128):
        with clock:
            optimizer.zero_grad()
            loss = model(vectors, *(planes if dense else points(*planes)))
            loss.backward()
            optimizer.step()
        losses.append(loss.item())
    return losses[0]


def live_states(size):
    """One match's raw states, for one hero, or for both teams of 50 such matches at once."""
    lake = Lake(arena_lake())
    (match,) = lake.matches("arena", lake.dataset("matches").to_table()["match_id"].to_pylist()[:1])
    copies, seats, count = (1, 1, 1000) if size == "small" else (50, 10, 40)
    ticks = {name: values for name, values in match.ticks.items() if name not in ("action", "target", "target_kind")}
    edges = np.flatnonzero(np.diff(ticks["t_ms"]))[100 : 101 + count] + 1
    states = [
        {name: np.tile(values[low:high], copies) for name, values in ticks.items()}
        | {"match": np.repeat(np.arange(copies, dtype=np.int32), high - low)}
        for low, high in itertools.pairwise(edges)
    ]
    return LineUps.of(*[match] * copies), np.tile(np.arange(10) < seats, (copies, 1)), states


def decisions(given, clock, dense, preset="default"):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    line_ups, controlled, states = given
    policy = Policy(PolicySpec(game="arena", preset=preset, heroes=tuple(range(1, 21))))
    if dense:
        make_dense(policy.network)
        policy.network.register_forward_pre_hook(lambda network, inputs: with_planes(network, *inputs))
    agent, seconds, headings = Agent(policy, line_ups, controlled, brief=dense), [], []
    agent.act(states[0])
    with clock:
        for state in states[1:]:
            start = time.perf_counter()
            headings.append(agent.act(state).dx)
            seconds.append(time.perf_counter() - start)
    clock.units = sum(map(len, headings))
    clock.notes["p99 of a call"] = f"{np.quantile(seconds, 0.99) * 1000:.1f} ms"
    return np.concatenate(headings)


def both(contender, **options):
    return {
        "Kingmaker": functools.partial(contender, dense=False, **options),
        "dense planes": functools.partial(contender, dense=True, **options),
    }


def same_headings(ours, theirs):
    return np.isclose(ours, theirs, atol=1e-3).mean() > 0.99


ROWS = [
    Row(
        "Policy training, one core",
        "4 or more",
        training_job,
        {
            "Kingmaker": functools.partial(one_core, dense_policy.on_unit_lists),
            "dense planes": functools.partial(one_core, dense_policy.on_dense_planes),
        },
        close,
        "samples",
    ),
    Row(
        "The policy's loader alone",
        "200,000 samples a second, to feed a GPU",
        lambda size: Job(Lake(with_lake(simulated("ticks", 6 if size == "small" else 60))[1]).files("samples"), 0),
        {"two threads": functools.partial(loading, 2), "no threads": functools.partial(loading, 0)},
        unit="samples",
    ),
    Row(
        "Policy training at the paper's shapes, one core",
        "report",
        lambda size: 3 if size == "small" else 8,
        both(at_paper_shapes),
        close,
        "samples",
    ),
    Row(
        "Policy decisions from raw states, one core (small: one hero; large: 500 at once)",
        "3 or more; p99 under 55 ms",
        live_states,
        both(decisions),
        same_headings,
        "decisions",
    ),
    Row(
        "Policy decisions with the paper preset, one core",
        "p99 under 55 ms",
        live_states,
        both(decisions, preset="paper"),
        same_headings,
        "decisions",
        ("small",),
    ),
]
