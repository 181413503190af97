"""The rows of the lake's tables, as pure functions of matches."""
