"""The columns of the lake's tables. What a source does not record is null, never zero."""

import pyarrow as pa

from kingmaker.pipelines.games import OBJECTIVES, VARIETIES
from kingmaker.pipelines.match.model import HERO_FIELDS, SIDE_FIELDS, SIDES
from kingmaker.pipelines.match.scenes import SCENES

SPLITS = ("train", "validation", "test")
LEADS = ("gold", "kills", "towers")
LEAD_STATISTICS = ("lead", "lead_max", "lead_min", "lead_mean", "lead_change", "lead_change_2min")
# Per side. `objectives` counts all of them, named or not. `<name>_age_s` is the time since the side last took one.
TEAM_FIELDS = (
    *SIDE_FIELDS, "objectives", *OBJECTIVES, *VARIETIES,
    *(f"{name}_age_s" for name in ("towers", *OBJECTIVES)),
    *(f"share_{scene}" for scene in SCENES),
)  # fmt: skip
# Per hero, as `blue_1_gold` to `red_5_gold`. `scene` indexes SCENES. `death_age_s` is null before the first death.
SLOT_FIELDS = (*HERO_FIELDS, "death_age_s", "scene")


def side_columns(field: str) -> list[str]:
    return [f"{side}_{field}" for side in SIDES]


def slot_columns(field: str) -> list[str]:
    """The ten columns of one hero field, in the order of `Match.slots`."""
    return [f"{side}_{slot}_{field}" for side in SIDES for slot in range(1, 6)]


_KEY = [("game", pa.string()), ("mode", pa.string()), ("match_id", pa.string())]

MATCHES = pa.schema(
    [
        *_KEY,
        ("source", pa.string()),
        ("winner", pa.string()),
        ("duration_s", pa.float64()),
        ("split", pa.string()),
        ("depth", pa.string()),
        ("finished", pa.bool_()),
        ("date", pa.date32()),
        ("patch", pa.string()),
        ("league", pa.string()),
        ("series_id", pa.string()),
        ("series_game", pa.int32()),
        *((name, pa.string()) for name in side_columns("team") + side_columns("team_id")),
        *((name, pa.list_(pa.int32())) for name in side_columns("picks") + side_columns("bans")),
        *((name, pa.int64()) for field in (*LEADS, *OBJECTIVES) for name in side_columns(field)),
        ("repairs", pa.list_(pa.string())),
    ]
)

EVENTS = pa.schema(
    [
        *_KEY,
        ("split", pa.string()),
        ("draft_order", pa.int32()),  # from 1, of a pick or ban, which has no time
        ("t_ms", pa.int32()),
        *((name, pa.string()) for name in ("kind", "team", "name", "variety")),
        ("hero", pa.int32()),  # the one picked or banned, or credited
        ("victim", pa.int32()),
        ("assists", pa.list_(pa.int32())),
    ]
)

# Shares and participation are percentages.
BOX_SCORE = ("gold", "damage", "damage_taken", "damage_share", "damage_taken_share", "gold_share", "participation")

PLAYERS = pa.schema(
    [
        *_KEY,
        ("split", pa.string()),
        ("team", pa.string()),
        ("unit", pa.int32()),
        ("hero", pa.int32()),
        ("hero_name", pa.string()),
        ("role", pa.string()),
        ("position", pa.string()),
        ("rank", pa.int32()),
        *((name, pa.int32()) for name in ("kills", "deaths", "assists")),
        *((name, pa.float64()) for name in (*BOX_SCORE, "rating")),
    ]
)

FRAME_MEASURES = (
    "epoch_day",  # the match's date, as days since 1970
    "gold_age_s",
    "position_age_s",
    *(f"{field}_{statistic}" for field in LEADS for statistic in LEAD_STATISTICS),
    # What a side has gained since gold was last observed, and which that gold therefore lacks.
    "kills_lead_unpaid",
    "towers_lead_unpaid",
    *(name for field in TEAM_FIELDS for name in side_columns(field)),
    *(name for field in SLOT_FIELDS for name in slot_columns(field)),
)

FRAMES = pa.schema(
    [
        *_KEY,
        ("t_s", pa.int32()),
        ("split", pa.string()),
        ("blue_wins", pa.bool_()),
        *((name, pa.string()) for name in side_columns("team") + side_columns("team_id")),
        *((name, pa.int32()) for name in slot_columns("hero")),
        *((name, pa.float32()) for name in FRAME_MEASURES),
        # Observed leads that have no columns, by what they measure.
        ("other_leads", pa.map_(pa.string(), pa.float32())),
    ]
)

REJECTS = pa.schema([(name, pa.string()) for name in ("path", "match_id", "reason", "detail")])
