"""An invented KPL season: series of three games, drafted in order, with no hero repeated by a team in a series."""

import random

from tests import dumps

ORDER = ["b", "r", "b", "r", "B", "R", "R", "B", "B", "R", "r", "b", "r", "b", "R", "B", "B", "R"]  # capitals are picks
HEROES = range(105, 145)
POSITIONS = {6: "clash", 5: "jungle", 2: "middle", 7: "farm", 4: "roam"}
TEAMS = ("重庆狼队", "Team <b>A", "Team B", "C Club")


def code_of(hero):
    return list(POSITIONS)[hero % 5]


def series(number):
    """Low ids are popular. The first team always wins, is renamed halfway, and always opens its bans with 144."""
    rng, used = random.Random(number), {team: set() for team in range(4)}
    teams = rng.sample(range(4), 2)
    for game in range(3):
        teams.reverse()
        choices = []
        for step, letter in enumerate(ORDER):
            camp, picks = 1 + (letter in "rR"), letter.isupper()
            team, own = teams[camp - 1], [hero for side, pick, hero in choices if pick and side == camp]
            heroes = [hero for hero in HEROES[:-1] if hero not in [each[2] for each in choices]]
            if picks:
                heroes = [hero for hero in heroes if hero not in used[team] and code_of(hero) not in map(code_of, own)]
            hero = 144 if team == 0 and step < 2 else rng.choices(heroes, [0.85**hero for hero in heroes])[0]
            choices.append((camp, picks, hero))
            used[team] |= {hero} if picks else set()
        battle = dumps.kpl(teams.index(0) if 0 in teams else rng.randrange(2))
        data = battle["data"]
        data["battle_id"] = f"1_{game}_{1_700_000_000 + 86_400 * number + 43_200 + 1800 * game}"
        data["bp_list"] = [{"camp": camp, "is_ban_or_pick": int(pick), "hero_id": hero} for camp, pick, hero in choices]
        for camp, team in enumerate(teams, 1):
            data[f"camp{camp}"] |= {
                "team_id": str(team + 1),
                "team_name": "QG" if team == 0 and number < 15 else TEAMS[team],
            }
            players = [player for player in data["battle_player_list"] if player["camp"] == camp]
            for player, hero in zip(players, [h for side, pick, h in choices if pick and side == camp], strict=True):
                player |= {"hero_id": hero, "hero_name": None, "position": code_of(hero)}
        yield battle


def save_season(folder, count=30):
    dumps.save(folder / "season.jsonl", [battle for number in range(count) for battle in series(number)])
    return folder
