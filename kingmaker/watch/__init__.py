"""Following matches while they are played, from a growing log or a folder of polls."""
