"""Honor of Kings: `frame_state` logs from Kaiwu (开悟), Tencent's engine."""

from .episodes import NAME, Log, join, state_ticks
from .spans import Span, episodes_of, joined, span_of
from .steps import Step, read

KEYS = ("hero_states", "npc_states", "frame_state", "frame_no", "frameNo")

__all__ = ["KEYS", "NAME", "Log", "Span", "Step", "episodes_of", "join", "joined", "read", "span_of", "state_ticks"]
