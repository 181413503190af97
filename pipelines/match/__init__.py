"""The one model of a game: `Match`, its ticks and scenes, and the contract that every reader meets."""
