"""The shape of an observation and of the labels: the contract between the samples and the policy.

Features are int16 fixed point, `SCALE` to the unit, and zero where unknown. Places run from -1 to 1 over the map.
"""

from typing import NamedTuple

import numpy as np

from kingmaker.pipelines.match.ticks import ACTIONS, ATTRIBUTES, COOLDOWNS, Array

SCALE = 1024
DIRECTIONS = 24
GLOBAL_CELLS, LOCAL_CELLS, AIM_CELLS = 24, 12, 24  # along each side
GLOBAL_PIXELS, LOCAL_PIXELS = 24, 31
VIEW = 30_000 / 113_000  # from the hero to the edge of its local view, in places
# As in `match.scenes`, which needs packages that the network does not.
SCENES = ("push_turret", "combat", "lane_farm", "jungle_farm", "return", "navigation")
TARGET_KINDS = ("hero", "minion", "monster", "tower")  # a crystal counts as a tower

# Any unit, as it stands to the player's hero.
BODY = ("present", "dx", "dy", "towards_x", "towards_y", "distance", "map_distance", "closeness", "in_reach", "health",
        "hp", "last_target")  # fmt: skip
# The measures that a hero's row shows, each as log(1 + value / divisor).
DIVISORS = {"level": 5.0, "gold": 2000.0, "xp": 2000.0, "kills": 3.0, "deaths": 3.0}
DIVISORS |= dict.fromkeys(ATTRIBUTES, 200.0) | {"buffs": 1.0} | dict.fromkeys(COOLDOWNS, 3000.0)
HERO_FEATURES = (
    *BODY, "dead", "dead_for", "x", "y", "max_hp", "hurt_1s", "hurt_5s", "speed_x", "speed_y", "drift_x", "drift_y",
    *DIVISORS,
)  # fmt: skip
# The ten heroes come as: the player's own, its team-mates from the nearest, and its enemies from the nearest seen.
HEROES = 10
# The nearest units of each sort. The first nine follow the heroes as candidates for a target.
NEARBY = (*["enemy_minion"] * 5, *["monster"] * 2, *["enemy_building"] * 2, "ally_minion", "ally_building", "skill")
CANDIDATE_KINDS = (0,) * HEROES + (1,) * 5 + (2,) * 2 + (3,) * 2

LAGS_MS = (0, 100, 250, 500, 1000, 2500, 5000, 10_000, 20_000)  # each reaches back at least one tick
STATE = (
    "clock", "wave_sin", "wave_cos", "red", *(f"seat_{seat}" for seat in range(5)),
    "kill_lead", "gold_lead", "tower_lead", "allies_dead", "enemies_dead", *(f"ready_{name}" for name in COOLDOWNS),
    *(f"{who}_{what}" for who in ("allies", "enemies", "ally_minions", "enemy_minions") for what in ("near", "hp")),
    "minions_at_enemy_building", "alive_for", "income_short", "income_long", "haunt_x", "haunt_y", "home_x", "home_y",
)  # fmt: skip
# The hero's own recent past.
PAST = (
    *(f"{what}_{lag}" for lag in LAGS_MS for what in ("heading_x", "heading_y", "pace", "hurt")),
    *(f"{what}_{action}" for action in ACTIONS for what in ("last", "since", "just")),
    *(f"{what}_{kind}" for kind in TARGET_KINDS for what in ("last_hit", "since_hit")),
    "streak", "streak_ticks", "swing_age", "swing_period", "swing_phase", "last_streak", "bout",
    "hit_dx", "hit_dy", "hit_distance", "facing_x", "facing_y",
    # A leg is a straight stretch of the hero's path.
    "leg_x", "leg_y", "last_leg_x", "last_leg_y", "leg_age", "leg_fresh", "last_leg_age",
)  # fmt: skip
OWN_FEATURES = (*STATE, *PAST)

# A unit list's row is (plane, x, y, value). It starts with one row for each mark; plane 0 is an empty row.
PLACE_MARKS = (
    "self", "haunt", "home", "hit_haunt", "bout_start", *(f"hit_{kind}" for kind in TARGET_KINDS),
    "path_1000", "path_2500", "path_5000", "path_10000", "path_20000", "ahead_near", "ahead_far",
)  # fmt: skip
# Drawn where the hero stands, since the intent heads see only planes.
GAUGES = ("clock", "level", "red", "just_hit", "since_hit", "bout", "swing", "recalling", "pace")
MARKS = (*PLACE_MARKS, *GAUGES)
UNIT_PLANES = (
    "ally_hero", "enemy_hero", "ally_minion", "enemy_minion", "monster", "ally_tower", "enemy_tower", "ally_crystal",
    "enemy_crystal", "enemy_skill",
)  # fmt: skip
PLANES = ("empty", *MARKS, *UNIT_PLANES)
MAX_UNITS = 192  # rows of a unit list; past it the furthest units are left out


class Observations(NamedTuple):
    """What n players can see, padded with zeros."""

    line_up: Array  # int32 [n, HEROES] hero ids, -1 for an empty seat
    heroes: Array  # [n, HEROES, HERO_FEATURES]
    nearby: Array  # [n, NEARBY, BODY]
    own: Array  # [n, OWN_FEATURES]
    units: Array  # [n, rows, 4]

    @classmethod
    def blank(cls, n: int, rows: int) -> "Observations":
        shapes = (HEROES, len(HERO_FEATURES)), (len(NEARBY), len(BODY)), (len(OWN_FEATURES),), (rows, 4)
        return cls(np.zeros((n, HEROES), np.int32), *(np.zeros((n, *shape), np.int16) for shape in shapes))


# One sample's row in each binary column; a column holds whole rows, without trailing empty ones.
ROW_WIDTHS = {"heroes": len(HERO_FEATURES), "nearby": len(BODY), "own": len(OWN_FEATURES), "units": 4}
