"""Models, the training loop, evaluation and the registry."""

KINDS = ("joint", "policy", "rating")  # each is a folder here
