"""Where plays put a game's movement, and how well they rank players: python -m tests.bench.plays_quality LAKE GAME

It uses the game's champion, and only matches that the champion has not seen, but for the split-half reliability.
"""

import sys

import numpy as np
import pandas as pd

import kingmaker
from kingmaker.pipelines.lake.lake import Lake

lake, game = Lake(sys.argv[1]), sys.argv[2]
model = kingmaker.load_model("joint", game=game)
matches = lake.dataset("matches", game=game).to_table().to_pandas().query("depth != 'line_up'").set_index("match_id")
unseen = matches.index.difference([*model.trained_on, *model.validated_on])
ids = matches.index if matches.blue_team_id.notna().any() else unseen
plays = pd.concat(
    kingmaker.plays(list(lake.matches(game, ids[start : start + 50])), model).to_pandas()
    for start in range(0, len(ids), 50)
)
moved = plays[plays.match_id.isin(unseen)].groupby("kind").blue_points.agg(lambda points: points.abs().sum())
print(f"Shares of the movement in {len(unseen)} matches:", (moved / moved.sum()).round(3).to_dict())

keys = ["match_id", "team", "hero"]
plays["added"] = plays.blue_points * np.where(plays.team == "blue", 1, -1)
players = lake.dataset("players", game=game).to_table().to_pandas()
players = players.merge(plays.groupby(keys).added.sum().reset_index(), on=keys)
players["kda"] = (players.kills + players.assists) / players.deaths.clip(1)
if game == "arena":  # its rank is the hidden skill in tenths, and its rating the published formula
    ranked = players[["added", "kda", "rating"]].corrwith(players["rank"], method="spearman")
    print("Rank correlation with skill:", ranked.round(3).to_dict())
elif matches.blue_team_id.notna().any():
    own = matches.loc[players.match_id]
    players["club"] = np.where(players.team == "blue", own.blue_team_id, own.red_team_id)
    players = players.dropna(subset=["club", "position"]).sort_values("match_id")
    players = players[players.groupby(["club", "position"]).kda.transform("size") >= 20]
    players["half"] = players.groupby(["club", "position"]).cumcount() % 2
    halves = players.groupby(["half", "club", "position"])[["added", "kda"]].mean()
    within = halves - halves.groupby(["half", "position"]).transform("mean")
    for name, table in (("as they are", halves), ("less each position's mean", within)):
        found = table.loc[0].corrwith(table.loc[1]).round(3).to_dict()
        print(f"Odd against even games of {len(table) // 2} team positions, {name}:", found)
