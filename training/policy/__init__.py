"""The JueWu-SL imitation policy."""
