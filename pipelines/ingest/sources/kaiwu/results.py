"""What only a whole episode shows: who acted, each tick's action, kills, towers and the winner."""

import numpy as np
from msgspec.structs import replace

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.match import ticks
from kingmaker.pipelines.match.model import Array, Event, Match, Player, Ticks

from .steps import COMMAND_COLUMNS, NO_COMMAND, UNIT_COLUMNS

_RECALL_MS = 8000
_BOX_SCORE = ("kills", "deaths", "assists", "gold", "damage", "damage_taken")


def merged_rows(parts: list[Ticks]) -> Ticks:
    """A row for each unit and tick, from packed episodes. Of two rows, the one from the hero's own camp is kept."""
    packed = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows = {name.removeprefix("hero_"): values for name, values in packed.items() if name.startswith("hero_")}
    heroes, others = len(rows["t_ms"]), len(packed["t_ms"])
    cooling = np.any([rows[name] > 0 for name in ticks.COOLDOWNS], axis=0)
    evidence = 8 * (rows["seen"] > 0) + 4 * (rows["action"] >= 0) + 2 * cooling + (rows["cooldown1"] >= 0)
    key = np.append(ticks.row_keys(rows["t_ms"], rows["unit"]), ticks.row_keys(packed["t_ms"], packed["unit"]))
    order = np.lexsort((np.append(-evidence, np.ones(others, int)), key))
    order = order[np.diff(key[order], prepend=-1) != 0]
    is_hero = np.flatnonzero(order < heroes)
    merged = {}
    for name, values in rows.items():
        if name == "t_ms" or name in UNIT_COLUMNS:
            merged[name] = np.append(values, packed[name])[order]
        else:
            merged[name] = np.full(len(order), np.nan if values.dtype == np.float32 else -1, values.dtype)
            merged[name][is_hero] = values[order[is_hero]]
    _keep_last_places(merged, is_hero)
    return merged


def _keep_last_places(rows: Ticks, heroes: Array) -> None:
    """A hero that no logged view sees stays where it was last seen, and at first at the map's centre."""
    for unit in np.unique(rows["unit"][heroes[rows["seen"][heroes] == 0]]):
        own = heroes[rows["unit"][heroes] == unit]
        latest = np.maximum.accumulate(np.where(rows["seen"][own] > 0, np.arange(len(own)), 0))
        for axis in "xy":
            rows[axis][own] = np.nan_to_num(rows[axis][own[latest]])


def observed(rows: Ticks) -> Ticks:
    """The columns that describe the state and have a value."""
    return {
        name: values
        for name, values in rows.items()
        if name in (*ticks.REQUIRED, "seen")
        or (name in ticks.MEASURES and name not in COMMAND_COLUMNS and not np.isnan(values).all())
    }


def completed(match: Match, rows: Ticks) -> Match:
    if not rows["seen"].any():
        raise Rejected("bad_ticks", "no unit of the log has a position")
    hero_rows = np.flatnonzero(rows["kind"] == ticks.HERO)
    own = {player.unit: hero_rows[rows["unit"][hero_rows] == player.unit] for player in match.players}
    acting = {player.team for player in match.players if (rows["action"][own[player.unit]] >= 0).any()}
    events = list(match.events)
    for player in match.players:
        index = own[player.unit]
        if player.team in acting:
            _actions_from_commands(rows, index)
        elif acting:  # the log is the other camp's view, in which these read 0
            for name in ticks.COOLDOWNS:
                rows[name][index] = np.nan
    events += _kills(match.players, rows, own)
    towers, crystals = (_fallen(rows, kind) for kind in (ticks.TOWER, ticks.CRYSTAL))
    events += [Event(t_ms, "tower", 1 - team) for t_ms, team in towers]
    deciding = crystals or (towers if match.mode == "1v1" else [])
    winner = 1 - deciding[0][1] if deciding else match.winner
    disputed = match.winner not in (None, winner)
    result = observed(rows)
    if acting:
        result |= {name: rows[name] for name in COMMAND_COLUMNS} | {"target_kind": _target_kinds(rows)}
    has_kills = "kills" in result
    return replace(
        match,
        players=[_box_score(player, rows, own[player.unit]) for player in match.players],
        winner=winner,
        finished=match.finished or winner is not None,
        duration_ms=int(rows["t_ms"][-1]),
        events=events,
        logged=("towers", *(("kills",) if has_kills else ()), *(("dragon",) if match.game == "arena" else ())),
        ticks=ticks.checked(result),
        repairs=("winner",) * disputed,
    )


def _actions_from_commands(rows: Ticks, index: Array) -> None:
    """A frame lists the commands run since the one before, so they are the action taken from that earlier state."""
    if not len(index):
        return
    for name, missing in zip(COMMAND_COLUMNS, NO_COMMAND, strict=True):
        rows[name][index] = np.append(rows[name][index[1:]], missing)
    x, y, t_ms, action = (rows[name][index] for name in ("x", "y", "t_ms", "action"))
    step_x, step_y = np.diff(x, append=x[-1]), np.diff(y, append=y[-1])
    aimed = rows["aim_kind"][index] == ticks.AIM_KINDS.index("direction")
    rows["aim_x"][index[aimed]] -= step_x[aimed]
    rows["aim_y"][index[aimed]] -= step_y[aimed]
    # A recall is one command, and lasts while the hero stands still and gives no other.
    moved = np.append(False, (step_x[:-1] != 0) | (step_y[:-1] != 0))
    latest = np.maximum.accumulate(np.where((action >= 0) | moved, np.arange(len(index)), 0))
    recalling = (action[latest] == ticks.RECALL) & (t_ms - t_ms[latest] <= _RECALL_MS)
    rows["action"][index[:-1]] = np.where(recalling, ticks.RECALL, np.maximum(action, ticks.NONE))[:-1]


def _target_kinds(rows: Ticks) -> Array:
    """A skill cast on oneself or an ally hits no one, and so gets no target."""
    index = np.flatnonzero(rows["target"] >= 0)
    kinds = np.full(len(rows["unit"]), -1, np.int8)
    kinds[index] = ticks.hostile_kinds(rows, index)
    rows["target"][kinds < 0] = -1
    return kinds


def _rises(rows: Ticks, index: Array, name: str) -> list[int]:
    """The time of each step up in a hero's counter."""
    counts = np.clip(np.fmax.accumulate(np.nan_to_num(rows[name][index])), 0, 1000).astype(int)
    return np.repeat(rows["t_ms"][index], np.diff(counts, prepend=0)).tolist()


def _kills(players: list[Player], rows: Ticks, own: dict[int, Array]) -> list[Event]:
    deaths: dict[tuple[int, int], list[int]] = {}
    for player in players:
        for t_ms in _rises(rows, own[player.unit], "deaths"):
            deaths.setdefault((t_ms, player.team), []).append(player.unit)
    events = []
    for player in players:
        for t_ms in _rises(rows, own[player.unit], "kills"):
            victims = deaths.get((t_ms, 1 - player.team))
            events.append(Event(t_ms, "kill", player.team, None, player.unit, victims.pop() if victims else None))
    return events + [Event(t_ms, "kill", None, victim=unit) for (t_ms, _), units in deaths.items() for unit in units]


def _fallen(rows: Ticks, kind: int) -> list[tuple[int, int]]:
    """When each building fell, by reaching no health or by leaving the log for good, and whose it was."""
    index = np.flatnonzero((rows["kind"] == kind) & (rows["team"] >= 0))
    index = index[np.argsort(rows["unit"][index], kind="stable")]
    fallen = []
    for own in np.split(index, np.flatnonzero(np.diff(rows["unit"][index])) + 1) if len(index) else ():
        down = own[rows["hp"][own] <= 0]
        after = np.searchsorted(rows["t_ms"], rows["t_ms"][own[-1]], "right")
        if len(down):
            fallen.append((int(rows["t_ms"][down[0]]), int(rows["team"][own[0]])))
        elif after < len(rows["t_ms"]):
            fallen.append((int(rows["t_ms"][after]), int(rows["team"][own[0]])))
    return sorted(fallen)


def _box_score(player: Player, rows: Ticks, index: Array) -> Player:
    last = {name: float(rows[name][index[-1]]) for name in _BOX_SCORE if len(index)}
    return replace(player, **{name: int(value) for name, value in last.items() if not np.isnan(value)})
