"""League of Legends, on Summoner's Rift."""

from kingmaker.pipelines.games.game import Game, Position, hero_table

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
    positions={
        "top": Position((20.5, 22, 24)),
        "jungle": Position((20, 17.5, 26)),
        "middle": Position((21, 25, 17)),
        "bottom": Position((22, 24, 16.5)),
        "support": Position((16.5, 11.5, 16.5), ("bottom",)),
    },
    symmetry="river",
    heroes=HEROES,
)
