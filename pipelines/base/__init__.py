"""What everything else stands on: errors, settings, paths, limits and progress."""
