"""Each hero's scene at a frame, and each side's share of each scene over the 30 s up to it."""

import numpy as np

from kingmaker.pipelines.match.scenes import SCENES, tracks
from kingmaker.pipelines.tables.frames.grid import FRAME_MS, Grid


def scenes(grid: Grid) -> None:
    for match, slots, span in grid:
        if match.ticks is None:
            continue
        t_ms = grid.t_ms[span]
        count = int(grid.on_frame[span].sum())
        counts = np.zeros((2, count, len(SCENES)))
        for track in tracks(match):
            slot, stamps, scene = slots[track.player.unit], track.t_ms, track.scene
            latest = np.searchsorted(stamps, t_ms, "right") - 1
            current = (latest >= 0) & (scene[latest] >= 0) & (t_ms - stamps[latest] < FRAME_MS)
            grid.hero["scene"][slot, span] = np.where(current, scene[latest], np.nan)
            frame = -(-stamps // FRAME_MS)
            counted = (scene >= 0) & (frame >= 0) & (frame < count)
            cells = frame[counted] * len(SCENES) + scene[counted]
            counts[slot // 5] += np.bincount(cells, minlength=counts[0].size).reshape(counts[0].shape)
        counts = counts[:, np.minimum(t_ms // FRAME_MS, count - 1)]
        totals = counts.sum(2)
        for number, name in enumerate(SCENES):
            grid.side[f"share_{name}"][:, span] = counts[:, :, number] / np.where(totals, totals, np.nan)
