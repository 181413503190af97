"""Models, the training loop, evaluation and the registry."""
