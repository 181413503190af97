"""Dota 2. A side's safe lane faces the other's off lane, so the sides match through the centre."""

from kingmaker.pipelines.games.game import Game, Position, hero_table

HEROES, HERO_IDS = hero_table("dota2")

GAME = Game(
    name="dota2",
    title="Dota 2",
    low=-8192,
    high=8192,
    objectives=("roshan", "barracks", "tormentor"),
    typical_s=2316,
    gold_per_s=40,
    positions={
        "carry": Position((28.5, 26, 23), ("safe",)),
        "middle": Position((24, 27.5, 21)),
        "offlane": Position((21.5, 19, 23), ("off",)),
        "soft_support": Position((13.5, 14.5, 16), ("off", "jungle")),
        "hard_support": Position((12.5, 13, 17), ("safe",)),
    },
    heroes=HEROES,
)
