"""Win probabilities for matches of any games."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from kingmaker.inputs import Given, model_for
from pipelines.frames import frames
from pipelines.match import Match
from pipelines.progress import notice

_BATCH = 500  # matches


def predictions(matches: Sequence[Match], given: Given = None) -> pa.Table:
    """From the given model, or else each game's champion. A group that a game's model lacks is null."""
    by_game = defaultdict(list)
    for match in matches:
        by_game[match.game, match.mode].append(match)
    tables = []
    for (game, mode), own in by_game.items():
        model = model_for("joint", given, game, mode)
        if model.spec.line_ups_only:
            notice(f"The {game} model was trained on line-ups alone, so it predicts only before the game")
        elif bare := sum(match.depth == "line_up" for match in own):
            notice(f"{bare:,} of the {game} matches came with no timeline, so only their line-ups are judged")
        heroes = {player.hero for match in own for player in match.players}
        if model.spec.heroes and (unknown := sorted(heroes.difference(model.spec.heroes))):
            notice(f"The {game} model has not seen these heroes, and counts them as average: {str(unknown)[1:-1]}")
        tables += [model.predict(frames(own[start : start + _BATCH])) for start in range(0, len(own), _BATCH)]
    return pa.concat_tables(tables, promote_options="default")
