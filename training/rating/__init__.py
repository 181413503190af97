"""The player rating."""
