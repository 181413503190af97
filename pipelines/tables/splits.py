"""Which matches train, validate and test."""

import hashlib
from collections.abc import Mapping
from datetime import date

import pyarrow as pa

from kingmaker.pipelines.tables.schemas import SPLITS

Cutoffs = tuple[date, date] | None  # the first days of validation and of test; None to split by hash


def match_hash(game: str, match_id: str) -> float:
    """A fixed number in [0, 1) for each match."""
    digest = hashlib.blake2b(f"{game}/{match_id}".encode(), digest_size=8).digest()
    return (int.from_bytes(digest, "big") >> 11) / 2**53


def split_of(game: str, match_id: str, played: date | None, cutoffs: Cutoffs) -> str:
    if cutoffs:
        if played is None or played < cutoffs[0]:
            return "train"
        return "validation" if played < cutoffs[1] else "test"
    place = match_hash(game, match_id)
    return "train" if place < 0.8 else "validation" if place < 0.9 else "test"


def fill_empty_splits(game: str, splits: Mapping[str, str]) -> dict[str, str]:
    """The matches to move, and where, so that as few as three matches fill every split. Moves follow the hash order."""
    order = sorted(splits, key=lambda match_id: match_hash(game, match_id))
    now = dict(splits)
    for wanted in SPLITS:
        taken = list(now.values())
        if wanted in taken:
            continue
        spare = [match_id for match_id in order if taken.count(now[match_id]) > 1]
        if wanted == "train":
            now[(spare or order)[0]] = wanted
        elif spare:
            from_train = [match_id for match_id in spare if now[match_id] == "train"]
            now[(from_train or spare)[-1 if from_train or wanted == "test" else 0]] = wanted
    return {match_id: split for match_id, split in now.items() if split != splits[match_id]}


def moves(matches: pa.Table) -> dict[str, str]:
    """By `game/match_id`, the matches that leave the split of their hash.

    Line-ups, timelines and ticks train different things, so each depth of each game and mode fills its own splits.
    """
    result: dict[str, str] = {}
    for kind in matches.group_by(["game", "mode", "depth"]).aggregate([("match_id", "list")]).to_pylist():
        game = kind["game"]
        splits = {match_id: split_of(game, match_id, None, None) for match_id in kind["match_id_list"]}
        result |= {f"{game}/{match_id}": split for match_id, split in fill_empty_splits(game, splits).items()}
    return result
