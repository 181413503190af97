"""All that the joint model takes from its training matches before it learns."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import Game
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.schemas import LEADS, side_columns, slot_columns
from kingmaker.training.joint import starter
from kingmaker.training.joint.additive import Additive
from kingmaker.training.joint.config import JointConfig
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.features import ANCHORS, GROUPS, OWN, SIGNALS, GameState, read_signals, signal_named
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.hero_statistics import SHARES, HeroStatistics, read_shares
from kingmaker.training.joint.model import Joint
from kingmaker.training.joint.regressions import Implications, Prices
from kingmaker.training.joint.spec import JointSpec
from kingmaker.training.joint.teams import Teams, team_ids, team_names

USUAL_HERO_SPREAD = 0.1


@dataclass
class MatchStatistics:
    heroes: Array  # ids, [2, 5, matches]
    wins: Array
    frames: Array  # how many each match has
    teams: list[tuple[str | None, str | None]]  # a name and an id, once for each match played
    days: Array
    own_scales: dict[str, float]  # the root mean square of each of the user's own leads

    @classmethod
    def of(cls, frames: Frames, game: Game) -> "MatchStatistics":
        starts, counts = [], []
        teams: list[tuple[str | None, str | None]] = []
        squares: dict[str, Array] = defaultdict(lambda: np.zeros(2))
        who = [*side_columns("team"), *side_columns("team_id"), *slot_columns("hero")]
        for table in frames.files(["match_id", "blue_wins", "epoch_day", "other_leads", *who]):
            arrays = FrameArrays(table)
            for name, lead in arrays.other_leads.items():
                if name not in ("xp", *game.objectives):
                    squares[name] += np.nansum(lead.astype(float) ** 2), np.isfinite(lead).sum()
            _, rows, count = np.unique(arrays.match_numbers[0], return_index=True, return_counts=True)
            start = FrameArrays(table.take(rows))
            starts.append(start.frames)
            counts.append(count)
            for names, ids in zip(team_names(start), team_ids(start), strict=True):
                teams += zip(names.to_pylist(), ids.to_pylist(), strict=True)
        first = FrameArrays(pa.concat_tables(starts))
        own = {name: math.sqrt(total / known) for name, (total, known) in squares.items() if total}
        wins, days = first.column("blue_wins"), first.column("epoch_day")
        return cls(first.heroes, wins, np.concatenate(counts), teams, days, own)

    def period(self, *others: int) -> tuple[int, ...]:
        """The first and last of its days and the others."""
        days = [*self.days[np.isfinite(self.days)].astype(int).tolist(), *others]
        return (min(days), max(days)) if days else ()

    def hero_spread(self) -> float:
        """How much heroes differ in worth, from how far their win rates scatter beyond chance.

        Balanced professional drafts and a simulator's lopsided ones then need no different settings.
        """
        ids, rows = np.unique(self.heroes.reshape(10, -1), return_inverse=True)
        excess = np.repeat([[1], [-1]], 5, 0) * (self.wins - self.wins.mean())
        score, information = (np.bincount(rows.ravel(), each.ravel())[ids >= 0] for each in (excess, excess**2))
        usual = USUAL_HERO_SPREAD**2
        precision = information**2 / (2 * (1 + information * usual) ** 2)
        seen = (score**2 - information) / np.maximum(information, 1e-9) ** 2
        variance = (precision @ seen + 1 / usual) / (precision.sum() + 1 / usual**2)
        return float(np.sqrt(np.clip(variance, usual / 10, usual * 9)))


def untrained(frames: Frames, matches: MatchStatistics, game: Game, mode: str, config: JointConfig) -> Joint:
    """The starter, with room for these matches' signals, heroes and teams, and with their statistics."""
    default, timelines = config.preset == "default", int((matches.frames > 1).sum())
    heroes = np.unique(matches.heroes[matches.heroes >= 0]).tolist() if config.role else []
    spec = JointSpec.in_units_of(game, mode, timelines, heroes=tuple(heroes), own_scales=matches.own_scales)
    names = [*SIGNALS, *(OWN + name for name in sorted(matches.own_scales))]
    hero_statistics = HeroStatistics(len(heroes), spec.typical_s)
    prices, implications = Prices(game.objectives), Implications(len(names))
    varied, shares = np.zeros(len(names), bool), np.zeros((2, len(SHARES)))
    for table in frames.files():
        prices.add(GameState(FrameArrays(table), spec))
        # Whole minutes are enough, and are when most sources observe.
        state = GameState(FrameArrays(table.filter(table["t_s"].to_numpy() % 60 == 0)), spec)
        hero_statistics.add(state, np.searchsorted(heroes, state.arrays.heroes, "right") * bool(heroes))
        implications.add(state, signals := read_signals(state, names))
        varied |= np.nan_to_num(signals).any(0) & bool(timelines)
        squares = read_shares(state).reshape(-1, len(SHARES)) ** 2
        shares += [squares.sum(0, dtype=float), np.count_nonzero(squares, 0)]
    if default:
        varied[[names.index(name) for name in starter.SIGNALS]] = True
    else:
        varied &= [signal_named(name).group in LEADS for name in names]
    chosen = tuple(name for name, used in zip(names, varied, strict=True) if used)
    teams = Teams().including(matches.teams, matches.days) if default and config.teams is not False else Teams()
    groups = [signal_named(name).group for name in (*chosen, *ANCHORS * default)]
    groups += [name for name, known in (("draft", heroes), ("teams", teams.names)) if known]
    if not groups:
        raise KingmakerError("these matches have only line-ups, and joint.role=false leaves those out")
    model = Joint(
        replace(
            spec,
            preset=config.preset,
            signals=chosen,
            groups=tuple(dict.fromkeys([*(group for group in GROUPS if group in groups), *groups])),
            share_spreads=tuple(np.sqrt((shares[0] + 10) / (shares[1] + 100)).tolist()),
            hero_spread=matches.hero_spread(),
            embedding=config.embedding,
            hidden=config.hidden,
            dropout=config.dropout,
            days=matches.period(),
            teams=teams,
            prices=prices.fitted() if default else {},
        )
    )
    tables = torch.from_numpy(hero_statistics.tables())
    model.fold_statistics, model.statistics = tables[:-1], tables[-1]
    if isinstance(network := model.network, Additive):
        model.start_from_starter()
        prior = np.zeros((*network.implied.shape[:2], len(names)))
        prior[..., varied] = network.implied
        network.implied = torch.from_numpy(implications.fitted(prior)[..., varied].copy())
    return model


def position_counts(lake: Lake, game: Game, match_ids: Sequence[str], heroes: Sequence[int]) -> tuple[tuple, ...]:
    """Each hero's games in each position, or nothing if the lake has none. Only `draft` uses them."""
    chosen = pc.field("match_id").isin(pa.array(match_ids, pa.string())) & pc.field("position").is_valid()
    players = lake.dataset("players", game=game.name).to_table(["hero", "position"], chosen)
    rows = players.group_by(["hero", "position"]).aggregate([([], "count_all")]).to_pylist()
    counts = {(row["hero"], row["position"]): row["count_all"] for row in rows}
    return tuple(tuple(counts.get((hero, name), 0) for name in game.positions) for hero in heroes if counts)
