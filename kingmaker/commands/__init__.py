"""Subcommands. A module's docstring is its help, and it has `add_arguments(parser)` and `run(args, config)`.

All are imported for `--help`, so each keeps its heavy imports inside `run`.
"""
