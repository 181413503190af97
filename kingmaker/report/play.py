"""What only ticks can show: each hero's scenes, and where the policy expects it to go."""

import numpy as np
import torch

from kingmaker.pipelines.games import GAMES, Game
from kingmaker.pipelines.match.model import RED, Array, Match, Ticks
from kingmaker.pipelines.match.scenes import SCENES, Track, tracks
from kingmaker.pipelines.match.ticks import CRYSTAL, TOWER
from kingmaker.pipelines.tables.samples.layout import GLOBAL_CELLS
from kingmaker.report.overview import Context
from kingmaker.report.words import MatchNames
from kingmaker.training.policy.model import Policy

SCENE_STEP_S = 5
INTENT_TICKS = 120  # of each hero, evenly spread over the time that it was alive


def play(match: Match, policy: Policy | None, names: MatchNames) -> Context | None:
    """None unless the match has ticks with actions."""
    heroes = [track for track in tracks(match) if (track.scene >= 0).any()]
    if match.ticks is None or not heroes:
        return None
    heroes.sort(key=lambda track: track.player.team)
    steps = max(int(match.ticks["t_ms"][-1]), 0) // (1000 * SCENE_STEP_S) + 1
    scenes = {
        "step_s": SCENE_STEP_S,
        "names": [names.words(f"scenes.{scene}") for scene in SCENES],
        "heroes": [(names.units[each.player.unit], each.player.team, _scenes(each, steps)) for each in heroes],
    }
    played = [
        each for each in heroes if policy and policy.spec.intents and policy.spec.hero in (None, each.player.hero)
    ]
    maps = _intents(match, policy, played) if policy and played else []
    return {
        "scenes": scenes,
        "has_policy": policy is not None,
        "buildings": _buildings(match.ticks, GAMES[match.game].in_mode(match.mode)),
        "intents": [
            (names.units[each.player.unit], each.player.team, (9 * cells / cells.max()).round().astype(int).tolist())
            for each, cells in zip(played, maps, strict=True)
        ],
    }


def _scenes(track: Track, steps: int) -> str:
    """The commonest scene of each step as a digit, or `-` where the hero was mostly dead or not recorded."""
    kept = track.t_ms >= 0
    counts = np.zeros((steps, len(SCENES) + 1), int)
    np.add.at(counts, (track.t_ms[kept] // (1000 * SCENE_STEP_S), track.scene[kept] + 1), 1)
    return "".join("-012345"[scene] for scene in counts.argmax(1))


@torch.inference_mode()
def _intents(match: Match, policy: Policy, heroes: list[Track]) -> list[Array]:
    """Each hero's mean global intent, [rows, columns] from the map's low corner, whichever side it is on."""
    from kingmaker.pipelines.tables.samples.observer import LineUps, Observer
    from kingmaker.training.policy.features import observed

    assert match.ticks is not None
    game = GAMES[match.game].in_mode(match.mode)
    alive = [track.rows[track.scene >= 0] for track in heroes]
    picked = [rows[:: -(-len(rows) // INTENT_TICKS)] for rows in alive]
    wanted = np.sort(np.concatenate(picked))
    observations, _ = Observer(game, LineUps.of(match)).observe(match.ticks, wanted)
    chances = policy(**observed(observations))["global_intent"].numpy()
    centres = game.low + (np.arange(GLOBAL_CELLS) + 0.5) * game.side / GLOBAL_CELLS
    column, row = (_cells(axis, game).astype(int) for axis in game.mirror(*np.meshgrid(centres, centres)))
    means = [chances[np.searchsorted(wanted, rows)].mean(0).reshape(GLOBAL_CELLS, -1) for rows in picked]
    return [own[row, column] if track.player.team == RED else own for track, own in zip(heroes, means, strict=True)]


def _buildings(ticks: Ticks, game: Game) -> list[tuple[float, float, int]]:
    """Each one's place, in cells, and team."""
    rows = np.flatnonzero(np.isin(ticks["kind"], (TOWER, CRYSTAL)) & (ticks["team"] >= 0) & (ticks["seen"] > 0))
    rows = rows[np.unique(ticks["unit"][rows], return_index=True)[1]]
    x, y = (_cells(ticks[axis][rows].astype(float), game).round(1).tolist() for axis in "xy")
    return list(zip(x, y, ticks["team"][rows].tolist(), strict=True))


def _cells(places: Array, game: Game) -> Array:
    return (places - game.low) / game.side * GLOBAL_CELLS
