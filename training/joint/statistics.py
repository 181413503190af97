"""One pass over the training matches, for all that the joint model fixes before it learns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.games import Game
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.schemas import LEADS, side_columns, slot_columns
from kingmaker.training.joint.config import JointConfig
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.features import GROUPS, SIGNALS, GameState, read_signals
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.hero_statistics import SHARES, HeroStatistics, read_shares
from kingmaker.training.joint.spec import GOLD_STEP_S, JointSpec
from kingmaker.training.joint.teams import Teams, team_names

USUAL_S = 1200.0  # a match's length, where no timeline tells it
USUAL_HERO_SPREAD = 0.1


@dataclass
class MatchStatistics:
    heroes: Array  # ids, [2, 5, matches]
    wins: Array
    frames: Array  # how many each match has
    teams: list[str | None]  # once for each match played
    days: Array

    @classmethod
    def of(cls, frames: Frames) -> "MatchStatistics":
        heroes, wins, counts, teams, days = [], [], [], [], []
        for table in frames.files(["match_id", "blue_wins", "epoch_day", *side_columns("team"), *slot_columns("hero")]):
            _, first, count = np.unique(FrameArrays(table).match_numbers[0], return_index=True, return_counts=True)
            starts = FrameArrays(table.take(first))
            heroes.append(starts.heroes)
            wins.append(starts.column("blue_wins"))
            counts.append(count)
            teams += [name for side in team_names(starts) for name in side.to_pylist()]
            days.append(starts.column("epoch_day"))
        return cls(np.concatenate(heroes, 2), np.concatenate(wins), np.concatenate(counts), teams, np.concatenate(days))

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


def fit_spec(
    frames: Frames, matches: MatchStatistics, game: Game, mode: str, config: JointConfig
) -> tuple[JointSpec, Array]:
    """The model's spec, and its tables of hero statistics."""
    lengths = matches.frames[matches.frames > 1]
    heroes = np.unique(matches.heroes[matches.heroes >= 0]).tolist() if config.role else []
    typical_s = float(np.median(lengths) * 30) if len(lengths) else USUAL_S
    hero_statistics = HeroStatistics(len(heroes), typical_s)
    varied = np.zeros(len(SIGNALS), bool)
    steps = int(1.5 * typical_s / GOLD_STEP_S) + 1
    gold, shares = np.zeros((2, steps)), np.zeros((2, len(SHARES)))
    # Whole minutes are enough, and are when most sources observe.
    for table in frames.files(where=pc.field("t_s").isin(pa.array(range(0, int(matches.frames.max()) * 30, 60)))):
        arrays = FrameArrays(table)
        state = GameState(arrays, game)
        hero_statistics.add(state, np.searchsorted(heroes, arrays.heroes, "right") * bool(heroes))
        varied |= read_signals(state, list(SIGNALS)).any(0)
        side_gold, step = arrays.sides("gold").mean(0), arrays.t_s // GOLD_STEP_S
        counted = np.isfinite(side_gold) & (arrays.t_s % GOLD_STEP_S == 0) & (step < steps)
        gold += [np.bincount(step[counted], values, steps) for values in (side_gold[counted], None)]
        squares = read_shares(state).reshape(-1, len(SHARES)) ** 2
        shares += [squares.sum(0, dtype=float), np.count_nonzero(squares, 0)]

    signals = [name for name, used in zip(SIGNALS, varied & bool(len(lengths)), strict=True) if used]
    if config.preset == "paper":
        signals = [name for name in signals if SIGNALS[name].group in LEADS]
    with_teams = config.preset == "default" and (bool(signals) if config.teams is None else config.teams)
    teams = Teams().including(matches.teams, matches.days) if with_teams else Teams()
    groups = {SIGNALS[name].group for name in signals}
    groups |= {name for name, known in (("draft", heroes), ("teams", teams.names)) if known}
    spec = JointSpec(
        game=game.name,
        mode=mode,
        preset=config.preset,
        heroes=tuple(heroes),
        signals=tuple(signals),
        groups=tuple(group for group in GROUPS if group in groups),
        typical_s=typical_s,
        typical_gold=tuple(np.maximum.accumulate(gold[0] / np.maximum(gold[1], 1)).tolist()),
        share_spreads=tuple(np.sqrt((shares[0] + 10) / (shares[1] + 100)).tolist()),
        hero_spread=matches.hero_spread(),
        embedding=config.embedding,
        hidden=config.hidden,
        dropout=config.dropout,
        days=matches.period(),
        teams=teams,
    )
    return spec, hero_statistics.tables()
