"""Honor of Kings."""

from kingmaker.pipelines.games.game import Game, Position, hero_table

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
    positions={
        "clash": Position((19.5, 16, 26)),
        "jungle": Position((23, 17.5, 20)),
        "middle": Position((19, 29.5, 13)),
        "farm": Position((24.5, 28, 16)),
        "roam": Position((14, 9, 25)),
    },
    modes={"3v3": {"low": -70_000, "high": 70_000, "symmetry": "x"}},
    heroes=HEROES,
)
