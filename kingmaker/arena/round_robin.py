"""Every contestant against every other, on the same seeds, and the ranking that follows."""

import itertools
from dataclasses import dataclass
from typing import Any

from kingmaker.arena.config import ArenaConfig
from kingmaker.arena.contest import Contestant, Score, contest, exact_interval
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import text_table


@dataclass(frozen=True)
class Standings:
    scores: list[Score]  # one for each pair

    def figures(self) -> dict[str, Any]:
        """All meet the same opponents, so their shares of wins rank them."""
        pairs = [score.figures() for score in self.scores]
        wins: dict[str, dict[str, int]] = {}
        for pair in pairs:
            wins.setdefault(pair["model"], {})[pair["against"]] = pair["wins"]
            wins.setdefault(pair["against"], {})[pair["model"]] = pair["matches"] - pair["wins"] - pair["draws"]
        played = pairs[0]["matches"] * (len(wins) - 1)
        ranking = [
            {"name": name, "matches": played, "wins": won, "win_rate": won / played}
            | {"interval": exact_interval(won, played), "wins_against": wins[name]}
            for name, won in sorted(((name, sum(each.values())) for name, each in wins.items()), key=lambda x: -x[1])
        ]
        return {"simulated": True, "ranking": ranking, "pairs": pairs}

    def __str__(self) -> str:
        ranking, matches = self.figures()["ranking"], len(self.scores[0].sides)

        def shown(wins: int, played: int) -> str:
            return "{:.0%} ({:.0%} to {:.0%})".format(wins / played, *exact_interval(wins, played))

        rows = [
            [f"{place}. {each['name']}", shown(each["wins"], each["matches"])]
            + ["-" if other is each else shown(each["wins_against"][other["name"]], matches) for other in ranking]
            for place, each in enumerate(ranking, 1)
        ]
        headers = ["wins", "in all", *(f"against {place}" for place in range(1, len(ranking) + 1))]
        table = text_table(rows, headers)
        return f"Each pair played {matches:,} simulated matches. Ranges are exact 95% intervals.\n\n{table}"


def round_robin(contestants: list[Contestant], matches: int, first_seed: int, config: ArenaConfig) -> Standings:
    if len({each.name for each in contestants}) < max(len(contestants), 2):
        raise KingmakerError("a round robin needs two or more contestants, each named once")
    return Standings([contest(*pair, matches, first_seed, config) for pair in itertools.combinations(contestants, 2)])
