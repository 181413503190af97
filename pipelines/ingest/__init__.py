"""From files as people keep them to matches: one reader for each source, then pairing and merging."""
