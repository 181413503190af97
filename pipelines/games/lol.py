"""League of Legends, on Summoner's Rift."""

from kingmaker.pipelines.games.game import Game, hero_table

HEROES, HERO_IDS = hero_table("lol")

GAME = Game(
    name="lol",
    title="League of Legends",
    low=0,
    high=15_000,
    objectives=("dragon", "elder", "baron", "herald", "horde", "atakhan", "inhibitor"),
    varieties=tuple(f"{element}_dragon" for element in ("fire", "water", "earth", "air", "hextech", "chemtech")),
    typical_s=1624,
    gold_per_s=33,
    mirrored_in_river=True,
    heroes=HEROES,
)
