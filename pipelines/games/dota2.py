"""Dota 2. A side's safe lane faces the other's off lane, so the sides match through the centre."""

from kingmaker.pipelines.games.game import Game, hero_table

HEROES, HERO_IDS = hero_table("dota2")

GAME = Game(
    name="dota2",
    title="Dota 2",
    low=-8192,
    high=8192,
    objectives=("roshan", "barracks", "tormentor"),
    typical_s=2316,
    gold_per_s=40,
    mirrored_in_river=False,
    heroes=HEROES,
)
