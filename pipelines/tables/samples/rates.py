"""The keep rates of the five down-sampling steps, from the class counts of a whole lake."""

import math
from typing import get_args

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.scenes import SCENES
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.class_counts import counts_matrix
from kingmaker.pipelines.tables.samples.config import Action, FilterConfig, SamplingConfig, Scene

FEW_HELD_OUT = 100_000  # samples, which are never cut further


class HeroRates(msgspec.Struct, frozen=True):
    threshold: float | None  # the lowest performance kept
    keep: list[float]  # the chance of a training tick of each class
    per_attack: float  # samples from each unbroken attack on a hero
    samples: float = 0.0  # expected in all


class GameRates(msgspec.Struct, frozen=True):
    held_out: float  # the chance of any validation or test tick
    heroes: dict[int, HeroRates]


class Rates(msgspec.Struct, frozen=True):
    games: dict[str, GameRates] = msgspec.field(default_factory=dict)  # by "game/mode"
    notices: list[str] = msgspec.field(default_factory=list)


def fit_rates(class_counts: pa.Table, config: SamplingConfig) -> Rates:
    """`class_counts` has a `split` column. Only whole numbers are summed, so the order of its rows changes nothing."""
    rates = Rates()
    if len(class_counts) and not class_counts["admitted"].to_numpy().any():
        rates.notices.append("sampling.filter lets no hero's game through, so there are no samples")
    for (game, mode), rows in _groups(class_counts.filter(class_counts["admitted"]), "game", "mode"):
        ticks = int(counts_matrix(rows["counts"]).sum(dtype=np.int64))
        training = rows.filter(pc.equal(rows["split"], "train"))
        heroes = {hero: _hero_rates(hero, games, config) for (hero,), games in _groups(training, "hero")}
        held_out_ticks = ticks - int(counts_matrix(training["counts"]).sum(dtype=np.int64))
        held_out = _held_out_rate(_budget(rows, config) / ticks, held_out_ticks, heroes, config)
        rates.games[f"{game}/{mode}"] = GameRates(held_out, heroes)
        if config.filter.performance != "none" and (unrated := training["performance"].null_count):
            rates.notices.append(
                f"{game} {mode}: the performance filter is off for {unrated:,} of {len(training):,} heroes' "
                "training games, which have no rating or box score"
            )
    return rates


def share_out(budget: float, shares: Array, stock: Array) -> Array:
    """The budget in proportion to `shares`. A class short of its part gives all it has, and the rest share the rest."""
    given = np.zeros(len(stock))
    open_ = (shares > 0) & (stock > 0)
    while open_.any():
        parts = (budget - given[~open_].sum()) * shares / shares[open_].sum()
        short = open_ & (stock <= parts)
        given[open_] = np.minimum(parts, stock)[open_]
        if not short.any():
            break
        open_ &= ~short
    return given


def _groups(table: pa.Table, *keys: str) -> list[tuple[tuple, pa.Table]]:
    numbered = table.select(keys).append_column("row", pa.array(np.arange(len(table))))
    groups = numbered.group_by(keys).aggregate([("row", "list")]).sort_by([(key, "ascending") for key in keys])
    names = zip(*(groups[key].to_pylist() for key in keys), strict=True)
    return [(name, table.take(rows.values)) for name, rows in zip(names, groups["row_list"], strict=True)]


def _budget(rows: pa.Table, config: SamplingConfig) -> float:
    ticks = int(counts_matrix(rows["counts"]).sum(dtype=np.int64))
    if not config.budget:
        return ticks
    return min(config.per_second * int(rows["play_ms"].to_numpy().sum()) / 1000, config.max_share * ticks)


def _held_out_rate(rate: float, ticks: int, heroes: dict[int, HeroRates], config: SamplingConfig) -> float:
    """Held-out games skip the performance filter, so at the budget's rate they would outweigh the training ones."""
    most = max(config.held_out_share * sum(hero.samples for hero in heroes.values()), FEW_HELD_OUT)
    return min(rate, most / max(ticks, 1)) if config.budget else rate


def _threshold(scores: Array, config: FilterConfig) -> float | None:
    rated = np.sort(scores[~np.isnan(scores)])
    keep = max(config.always_keep, len(rated) - math.ceil(round(config.above * len(rated), 6)))
    return None if config.performance == "none" or keep >= len(rated) else float(rated[-keep])


def _hero_rates(hero: int, games: pa.Table, config: SamplingConfig) -> HeroRates:
    scores = games["performance"].to_numpy()
    threshold = _threshold(scores, config.filter)
    if threshold is not None:
        games = games.filter(~(scores < threshold))
    stock = counts_matrix(games["eligible"]).sum(0, np.int64).astype(float)
    attacks = int(games["hero_attacks"].to_numpy().sum())
    in_attacks = np.zeros_like(stock)
    if config.normalise_attacks and attacks:
        # Attacks can give equally only as many samples as the shortest has ticks.
        ticks = counts_matrix(games["hero_attack_ticks"]).sum(0, np.int64)
        in_attacks = ticks * attacks * pc.min(games["shortest_hero_attack"]).as_py() / ticks.sum()
        stock += in_attacks - ticks
    quotas = _quotas(_budget(games, config), stock.reshape(len(SCENES), len(ACTIONS)), hero, config).ravel()
    keep = np.divide(quotas, stock, out=np.zeros_like(stock), where=stock > 0)
    return HeroRates(threshold, keep.tolist(), float((keep * in_attacks).sum()) / max(attacks, 1), float(quotas.sum()))


def _quotas(budget: float, stock: Array, hero: int, config: SamplingConfig) -> Array:
    mix = config.mix_of(hero)
    ratios = stock.copy()
    if config.balance_actions:
        for scene, listed in mix.actions.items():
            ratios[SCENES.index(scene)] = [listed.get(action, 1) for action in get_args(Action)]
    by_scene = (stock * (ratios > 0)).sum(1)
    shares = np.array([mix.scenes.get(scene, 1) for scene in get_args(Scene)])
    budgets = share_out(budget, shares if config.balance_scenes else by_scene, by_scene)
    return np.stack([share_out(*each) for each in zip(budgets, ratios, stock, strict=True)])
