"""A small simulated game, for data and for judging policies by play."""
