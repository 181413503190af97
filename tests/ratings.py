"""Made-up rated games, whose formula depends on the hero, the season and the match's length."""

import numpy as np

from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.match.box_scores import INDICATORS
from tests.dumps import save
from tests.runners import InProcess

HEADER = ",".join(INDICATORS)
NEW_SEASON = 1_690_000_000


def battle(number, rated=True):
    random = np.random.default_rng(number)
    minutes, started = random.uniform(10, 25), NEW_SEASON + (number % 80 - 40) * 86_400
    players = []
    for seat, hero in enumerate(random.permutation(np.arange(105, 117))[:10].tolist()):
        kills, deaths, assists = random.integers((1, 0, 0), (6, 6, 5)).tolist()
        damage = random.uniform(1000, 6000)
        expected = 1 + hero % 2 * (started >= NEW_SEASON)
        rating = 4 + 1.5 * np.log1p((kills + assists) / (deaths + 1)) + damage / 1500 / expected
        players.append(
            {
                "camp": 1 + seat // 5,
                "hero_id": hero,
                "position": (2, 4, 5, 6, 7)[seat % 5],
                "kill_num": kills,
                "death_num": deaths,
                "assist_num": assists,
                "gold": int(minutes * random.uniform(400, 800)),
                "hurt_to_hero_total": int(minutes * damage),
                "be_hurt_by_hero_total": int(minutes * random.uniform(1000, 6000)),
                "mvp_score": round(rating, 1) if rated else 0,
            }
        )
    data = {"battle_id": f"9_{number}_{started}", "status": 2, "win_camp": 1 + number % 2}
    return {"code": 200, "data": data | {"game_duration": int(minutes * 60_000), "battle_player_list": players}}


def lake_of(folder, documents):
    for number, document in enumerate(documents):
        save(folder / "raw" / f"{number}.json", document)
    etl([str(folder / "raw")], str(folder / "lake"), runner=InProcess())
    return str(folder / "lake")


def linear_scoreboard(path, weights, rows=40):
    """Its ratings follow `weights` exactly."""
    random = np.random.default_rng(0)
    box = np.column_stack([random.integers(0, 9, (rows, 3)), random.integers(10, 40, (rows, 4))])
    lines = [",".join(map(str, [*line, weights[0] + line @ weights[1:]])) for line in box]
    path.write_text("\n".join([f"{HEADER},rating", *lines]))
    return path
