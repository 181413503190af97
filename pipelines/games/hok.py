"""Honor of Kings."""

from kingmaker.pipelines.games.game import Game, hero_table

HALF_SIDE = 56_500
CAMP_GRID = HALF_SIDE / 54  # engine units in one step of the Camp app's ±54 grid

# Blue's buildings on Camp's grid, outer tower first. Red's are their reflection through the centre.
LANES = {
    "top": ((-50, 23), (-50, -7), (-49, -25)),
    "middle": ((-12, -9), (-20, -23), (-32, -33)),
    "bottom": ((23, -49), (-3, -49), (-25, -49)),
}
CRYSTAL = (-42, -42)

HEROES, _ = hero_table("hok")

GAME = Game(
    name="hok",
    title="Honor of Kings",
    low=-HALF_SIDE,
    high=HALF_SIDE,
    objectives=("overlord", "tyrant", "shadow_tyrant", "prophet", "shadow_overlord", "storm_dragon"),
    typical_s=1046,
    gold_per_s=49,
    mirrored_in_river=False,
    heroes=HEROES,
)
