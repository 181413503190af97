"""Tables as people type or export them: cells from CSV or xlsx, and values from cells."""
