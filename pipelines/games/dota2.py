"""Dota 2. A side's safe lane faces the other's off lane, so the sides match through the centre."""

from pipelines.games.game import Game

GAME = Game(
    name="dota2",
    title="Dota 2",
    low=-8192,
    high=8192,
    objectives=("roshan", "barracks", "tormentor"),
    mirrored_in_river=False,
)
