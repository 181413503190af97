"""Honor of Kings: `frame_state` logs from Kaiwu (开悟), Tencent's engine."""

from .episodes import NAME, Log, episode_ids, join, state_ticks
from .steps import read

KEYS = ("hero_states", "npc_states", "frame_state", "frame_no", "frameNo")

__all__ = ["KEYS", "NAME", "Log", "episode_ids", "join", "read", "state_ticks"]
