"""The indicators of a player's performance, and the published rating formula over them."""

import numpy as np

from pipelines.match import TEAM_SIZES, Array, Match

# Shares of the team's total and participation are percentages.
INDICATORS = ("kills", "deaths", "assists", "damage_share", "damage_taken_share", "gold_share", "participation")
PUBLISHED = (2.688904, 0.203089, -0.413427, 0.121452, 0.138244, 0.090832, 0.010111, 0.01)  # the intercept first


def indicators(match: Match) -> Array:
    """float64 [players, INDICATORS], NaN where unknown. Shares come from the team's totals when all are there."""
    rows = np.array(
        [
            (
                *(each.kills, each.deaths, each.assists),
                *(each.damage_share, each.damage_taken_share, each.gold_share, each.participation),
                *(each.damage, each.damage_taken, each.gold, each.kills, each.team),
            )
            for each in match.players
        ],
        np.float64,
    ).reshape(-1, 12)
    given, amounts, team = rows[:, :7], rows[:, 7:11], rows[:, 11]
    team_mates = team[:, None] == team
    totals = np.where(team_mates[:, :, None], amounts, 0).sum(1)
    totals[team_mates.sum(1) != TEAM_SIZES[match.mode]] = np.nan
    amounts[:, 3] += given[:, 2]
    totals[:, 3] = np.maximum(totals[:, 3], 1)  # in a team with no kill, no one took part in one
    shares = 100 * amounts / np.where(totals > 0, totals, np.nan)
    given[:, 3:] = np.where(np.isnan(shares), given[:, 3:], shares)
    return given
