"""What differs between games, as data."""

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import arena, dota2, hok, lol
from kingmaker.pipelines.games.game import Game

GAMES = {game.name: game for game in (hok.GAME, lol.GAME, dota2.GAME, arena.GAME)}
OBJECTIVES = tuple(dict.fromkeys(name for game in GAMES.values() for name in game.objectives))
VARIETIES = tuple(name for game in GAMES.values() for name in game.varieties)


def game_named(name: str) -> Game:
    if name not in GAMES:
        raise KingmakerError(f"there is no game {name!r}; the games are {', '.join(GAMES)}")
    return GAMES[name]
