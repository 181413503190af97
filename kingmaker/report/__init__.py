"""The match report: a self-contained page that says who was winning, when and why."""

LANGUAGES = ("en", "zh")
