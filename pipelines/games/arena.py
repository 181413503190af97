"""Kingmaker's own simulated game, on Honor of Kings' map."""

from kingmaker.pipelines.games import hok
from kingmaker.pipelines.games.game import Game, Position

# Four heroes to a role, numbered from 1 in this order.
ROLES = {
    "warrior": (("Ironwood", "铁木"), ("Stormblade", "风刃"), ("Redmane", "赤鬃"), ("Nightguard", "夜卫")),
    "assassin": (("Shade", "暗影"), ("Viper", "青蛇"), ("Swift", "飞燕"), ("Frostfang", "霜牙")),
    "mage": (("Ember", "余烬"), ("Tide", "潮汐"), ("Starseer", "观星"), ("Thunder", "惊雷")),
    "marksman": (("Hawkeye", "鹰眼"), ("Longbow", "长弓"), ("Cinder", "火铳"), ("Moonshot", "逐月")),
    "tank": (("Bulwark", "坚壁"), ("Tortoise", "玄龟"), ("Boulder", "磐石"), ("Bronzebell", "铜钟")),
}


def _discs(*quarter: tuple[float, float, float]) -> tuple[tuple[float, float, float], ...]:
    """Discs on Camp's grid, repeated across the middle lane and through the centre, in engine units."""
    return tuple(
        (round(sign * a * hok.CAMP_GRID), round(sign * b * hok.CAMP_GRID), round(radius * hok.CAMP_GRID))
        for x, y, radius in quarter
        for a, b in ((x, y), (y, x))
        for sign in (1, -1)
    )


GAME = Game(
    name="arena",
    title="Arena (simulated)",
    low=hok.GAME.low,
    high=hok.GAME.high,
    objectives=("dragon",),
    typical_s=850,
    gold_per_s=47,
    positions=dict.fromkeys(ROLES, Position((20, 20, 20))),
    heroes=dict(enumerate((names for role in ROLES.values() for names in role), start=1)),
    bushes=_discs((-42, 33, 3), (-11, 3, 2.5), (-30, 20, 3)),
    walls=_discs((-36, -13, 4), (-40, 24, 3), (-21, 8, 3)),
)
