"""Constructed matches with ticks: scripted ones whose answers are worked out separately, and seeded random ones."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kingmaker.pipelines.match import ticks
from kingmaker.pipelines.match.model import SIDES, Match, Player
from kingmaker.pipelines.tables.samples.class_counts import count_classes
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.rates import fit_rates
from kingmaker.pipelines.tables.samples.sampling import samples

EVERY_TICK = SamplingConfig(budget=False, normalise_attacks=False)


def hero(unit, times, script, team="blue"):
    """Rows of one hero. `script(t_ms)` gives whatever differs from standing idle at the origin."""
    idle = {"unit": unit, "kind": "hero", "team": team, "x": 0, "y": 0, "hp": 100, "max_hp": 100, "action": "none"}
    return [idle | {"t_ms": t_ms} | script(t_ms) for t_ms in times]


def hit(kind, target=None, action="attack"):
    return {"action": action, "target_kind": kind, "target": target}


def table_of(rows):
    return pa.table({name: [row.get(name) for row in rows] for name in {name for row in rows for name in row}})


def match_of(rows, game="hok", match_id="m", **player):
    table = rows if isinstance(rows, pa.Table) else table_of(rows)
    heroes = table.filter(pc.field("kind") == "hero").group_by(["unit", "team"]).aggregate([]).to_pylist()
    players = [
        Player(**{"unit": each["unit"], "team": SIDES.index(each["team"]), "hero": 100 + each["unit"]} | player)
        for each in heroes
    ]
    return Match(game=game, match_id=match_id, source="ticks", players=players, ticks=ticks.from_table(table))


def rates_of(matches, config, split="train"):
    counted = pa.concat_tables([count_classes(match, config) for match in matches])
    return fit_rates(counted.append_column("split", pa.repeat(split, len(counted))), config)


def sampled(*matches, config=EVERY_TICK, split="train"):
    rates = rates_of(matches, config, split)
    return pa.concat_tables([samples(match, split, rates, config) for match in matches])


def by_time(match, column, unit=1, config=EVERY_TICK):
    rows = sampled(match, config=config).select(["unit", "t_ms", column]).to_pylist()
    return {row["t_ms"]: row[column] for row in rows if row["unit"] == unit}


def skirmish(seed, tick_ms=100, length=300):
    """Ten heroes, minions and towers wander under fog. A hero attacks the nearest enemy hero that it sees in range,
    casts at it when its skill is ready, and otherwise moves."""
    random = np.random.default_rng(seed)
    kinds = np.array(["hero"] * 10 + ["minion"] * 6 + ["monster", "tower", "tower", "projectile"])
    sides = np.array([0] * 5 + [1] * 5 + [0, 1] * 3 + [-1, 0, 1, 1])
    shape = (length, len(kinds))
    places = random.normal(0, 7000, (len(kinds), 2)) @ [1, 1j] + (random.normal(0, 500, (*shape, 2)) @ [1, 1j]).cumsum(
        0
    )
    health = np.repeat(random.integers(-100, 1000, (length // 10, len(kinds))), 10, 0).clip(0)
    visible = np.repeat(random.random((length // 20, len(kinds))) < 0.7, 20, 0)
    cooldown = random.integers(0, 3, shape) * 1000
    apart = np.abs(places[:, :, None] - places[:, None, :10])
    apart[~((visible & (health > 0))[:, None, :10] & (sides[:, None] != sides[:10]))] = np.inf
    nearest, fights = apart.argmin(2), (apart.min(2) < 8000) & (kinds == "hero")
    casts = fights & (cooldown == 0)
    aim = np.take_along_axis(places, nearest, 1)
    columns = {
        "t_ms": np.arange(length)[:, None] * tick_ms, "unit": np.arange(len(kinds)) + 1, "kind": kinds,
        "team": np.array([*SIDES, None])[sides], "x": places.real, "y": places.imag, "hp": health, "max_hp": 1000,
        "visible": visible, "level": 3, "gold": random.integers(0, 9, shape).cumsum(0), "cooldown1": cooldown,
        "attack_range": 8000, "action": np.select([casts, fights, kinds == "hero"], ["skill1", "attack", "move"], None),
        "target": np.where(fights, nearest + 1, None), "target_kind": np.where(fights, "hero", None),
        "aim_x": np.where(casts, aim.real, None), "aim_y": np.where(casts, aim.imag, None),
    }  # fmt: skip
    return pa.table({name: np.broadcast_to(values, shape).ravel().tolist() for name, values in columns.items()})


def write_dump(folder, match_id, table):
    players = [{"unit": unit, "team": SIDES[unit > 5], "hero": 100 + unit} for unit in range(1, 11)]
    header = {"format": "kingmaker-ticks/1", "game": "hok", "match_id": match_id, "winner": None, "players": players}
    (folder / f"{match_id}.json").write_text(json.dumps(header | {"tick_ms": 100, "events": []}))
    pq.write_table(table, folder / f"{match_id}.parquet")
