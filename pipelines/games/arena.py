"""Kingmaker's own simulated game, on Honor of Kings' map."""

from pipelines.games import hok
from pipelines.games.game import Game

GAME = Game(
    name="arena",
    title="Arena (simulated)",
    low=hok.GAME.low,
    high=hok.GAME.high,
    objectives=("dragon",),
    mirrored_in_river=False,
)
