"""A match's policy samples. Every choice is a hash of match, unit and time against the lake's keep rates."""

import hashlib
import math
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import Array, Match
from kingmaker.pipelines.match.scenes import SCENES, observed_ticks
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.class_counts import HeroTicks, hero_ticks
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.labels import labels
from kingmaker.pipelines.tables.samples.layout import CANDIDATE_KINDS, TARGET_KINDS
from kingmaker.pipelines.tables.samples.packing import INPUTS, pack
from kingmaker.pipelines.tables.samples.rates import GameRates, Rates

_NUMBERED = ("move_direction", "global_intent", "local_intent", "target_slot", "aim_direction", "aim_position")
_NAMED = {"scene": pa.array(SCENES), "action": pa.array(ACTIONS), "target_kind": pa.array(TARGET_KINDS)}

SAMPLES = pa.schema(
    [
        *((name, pa.string()) for name in ("game", "mode", "match_id", "split")),
        *((name, pa.int32()) for name in ("t_ms", "unit", "hero")),
        *((name, pa.string()) for name in _NAMED),
        *((name, pa.int16()) for name in _NUMBERED),
        ("weight", pa.float32()),
        *INPUTS,
    ]
)
_EMPTY = SAMPLES.empty_table()
SORTED_BYTES = 128 * 2**20  # of samples that a task holds, to sort them by hero
ROW_GROUP = 1024  # the loader's unit of shuffling, which mixes 64 of them at a time


def samples(match: Match, split: str, rates: Rates, config: SamplingConfig) -> pa.Table:
    """The kept ticks of every hero, in order of time and unit."""
    parts = [
        _kept_ticks(match, pool, split, rates.games[f"{match.game}/{match.mode}"], config)
        for pool in hero_ticks(match, config)
        if pool.admitted
    ]
    if not sum(len(part["t_ms"]) for part in parts):
        return _EMPTY
    kept = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.lexsort((kept["unit"], kept["t_ms"]))
    kept = {name: values[order] for name, values in kept.items()}
    inputs, candidates = _observe(match, kept["observed_row"], kept["observed_ms"], kept["team"])
    named = (candidates == kept["target"][:, None]) & (candidates >= 0)
    named &= kept["target_kind"][:, None] == CANDIDATE_KINDS
    kept["target_slot"] = np.where(named.any(1), named.argmax(1), -1)
    keys = {"game": match.game, "mode": match.mode, "match_id": match.match_id, "split": split}
    columns = {name: pa.repeat(pa.scalar(value, pa.string()), len(order)) for name, value in keys.items()}
    columns |= {name: pa.array(kept[name]) for name in ("t_ms", "unit", "hero", "weight")}
    columns |= {name: pa.array(kept[name].astype(np.int16), mask=kept[name] < 0) for name in (*_NAMED, *_NUMBERED)}
    columns |= {name: words.take(columns[name]) for name, words in _NAMED.items()}
    return pa.table(columns | inputs, SAMPLES)


def hero_row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Matches' samples in row groups of one split and one hero, so that a hero's can be read without the others'."""
    held: list[pa.Table] = []
    size = 0
    for table in tables:
        held.append(table)
        size += table.nbytes
        if size >= SORTED_BYTES:
            yield from _by_hero(held)
            held, size = [], 0
    yield from _by_hero(held)


def _by_hero(tables: list[pa.Table]) -> Iterator[pa.Table]:
    parts: dict[tuple[str, int], list[pa.Table]] = {}
    while tables:
        table = tables.pop(0)
        for hero in table["hero"].unique().to_pylist():
            own = table.filter(table["hero"].to_numpy() == hero)
            parts.setdefault((own["split"][0].as_py(), hero), []).append(own)
    for key in sorted(parts):
        rows = pa.concat_tables(parts.pop(key))
        size = math.ceil(len(rows) / math.ceil(len(rows) / ROW_GROUP))
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def _kept_ticks(
    match: Match, pool: HeroTicks, split: str, rates: GameRates, config: SamplingConfig
) -> dict[str, Array]:
    assert match.ticks is not None
    track, player = pool.track, pool.track.player
    draws = _draws(f"{config.seed}/{match.game}/{match.match_id}/{player.unit}", track.t_ms[pool.ticks])
    chances = _training_chances(pool, rates, draws, config) if split == "train" else np.full(len(draws), rates.held_out)
    chosen = np.flatnonzero(draws < chances)
    kept = pool.ticks[chosen]
    observed = observed_ticks(track.t_ms, config.delay_ms)[kept]
    return labels(match.ticks, track, kept, GAMES[match.game].in_mode(match.mode), config.labels) | {
        **{name: np.full(len(kept), getattr(player, name), np.int32) for name in ("unit", "hero", "team")},
        **{name: getattr(track, name)[kept] for name in ("t_ms", "scene", "action", "target")},
        "weight": (1 / chances[chosen]).astype(np.float32),
        "observed_row": track.rows[observed],
        "observed_ms": track.t_ms[observed],
    }


def _draws(key: str, t_ms: Array) -> Array:
    """A fixed number in [0, 1) for each time: SplitMix64, seeded by the key."""
    seed = int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest(), "big")
    state = t_ms.astype(np.uint64) * 0x9E3779B97F4A7C15 + seed
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> shift
        state *= factor
    return (state >> 11).view(np.int64) / 2**53


def _training_chances(pool: HeroTicks, rates: GameRates, draws: Array, config: SamplingConfig) -> Array:
    """Each tick's chance. Within an unbroken attack it also spaces `draws` evenly, so that the count is not luck."""
    hero = rates.heroes[pool.track.player.hero]
    if hero.threshold is not None and pool.performance < hero.threshold:
        return np.zeros(len(draws))
    chances = np.array(hero.keep)[pool.classes] * pool.eligible
    if config.normalise_attacks:
        ticks, lengths = pool.hero_attack_ticks, pool.hero_attack_lengths
        first = np.repeat(lengths.cumsum() - lengths, lengths)
        chance = np.minimum(hero.per_attack / np.repeat(lengths, lengths), 1)
        draws[ticks] = (draws[ticks[first]] + (np.arange(len(ticks)) - first) * chance) % 1
        chances[ticks] = chance * (chances[ticks] > 0)
    return chances


def _observe(match: Match, rows: Array, t_ms: Array, teams: Array) -> tuple[dict[str, pa.Array], Array]:
    # Imported here so that a lake without ticks never waits for Numba.
    from kingmaker.pipelines.tables.samples.observer import LineUps, Observer

    assert match.ticks is not None
    fallen = [sorted(e.t_ms for e in match.events if e.kind == "tower" and e.team == team) for team in (0, 1)]
    leads = (np.searchsorted(fallen[0], t_ms, "right") - np.searchsorted(fallen[1], t_ms, "right")) * (1 - 2 * teams)
    order = np.argsort(rows, kind="stable")
    observer = Observer(GAMES[match.game].in_mode(match.mode), LineUps.of(match))
    observations, candidates = observer.observe(match.ticks, rows[order], leads[order])
    back = np.argsort(order)
    return {name: column.take(back) for name, column in pack(observations).items()}, candidates[back]
