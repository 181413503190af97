"""The explainable win-probability model."""
