"""The match report: a self-contained page that says who was winning, when and why."""

LANGUAGES = ("en", "zh")


def language_of(tag: str) -> str:
    """`zh` for `zh-CN`, `zh_TW` and the like."""
    return tag.lower().replace("_", "-").partition("-")[0]
