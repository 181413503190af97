"""All that is used of MLflow beyond its public interface. pyproject.toml pins its minor version."""

import contextlib
import functools
import re
import sqlite3
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

ARTIFACTS = "mlartifacts"  # the folder beside an embedded store

_SOURCE = """
    SELECT source FROM model_versions LEFT JOIN registered_model_aliases USING (name, version)
    WHERE name = :name AND (alias = :alias OR version = :version) AND current_stage != 'Deleted_Internal'
"""
_IN_ARTIFACTS = re.compile(rf"(?P<root>file:.*/{ARTIFACTS})(?P<rest>/(?P<run>[0-9a-f]{{32}})/.*)")
_LOCATIONS = [("runs", "artifact_uri"), ("model_versions", "source"), ("model_versions", "storage_location")]


def stored_source(store: Path, name: str, alias: str | None, version: str | None) -> str | None:
    """Read straight from the embedded store, since importing MLflow would add seconds to every `predict`."""
    follow_move(store)
    with _opened(store, "ro") as database:
        row = database.execute(_SOURCE, {"name": name, "alias": alias, "version": version}).fetchone()
    return row and _beside(store, row[0])


def follow_move(store: Path) -> None:
    """MLflow keeps absolute paths. In a store that was moved or copied with its artifacts, this renews them."""
    here = (store.parent / ARTIFACTS).as_uri()
    with contextlib.suppress(sqlite3.OperationalError), _opened(store, "rw") as database, database:  # read-only media
        database.create_function("beside", 1, functools.partial(_beside, store))
        elsewhere = "SELECT experiment_id, artifact_location FROM experiments WHERE artifact_location GLOB ?"
        for experiment, there in database.execute(elsewhere, [f"file:*/{ARTIFACTS}"]).fetchall():
            if there == here:
                continue
            runs = database.execute("SELECT run_uuid FROM runs WHERE experiment_id = ?", [experiment]).fetchall()
            # An experiment whose files all lie in another folder was set up that way on purpose.
            if _holds(there, runs) and not _holds(here, runs):
                continue
            database.execute("UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [here, experiment])
            for table, column in _LOCATIONS:
                database.execute(f"UPDATE {table} SET {column} = beside({column})")


def _holds(artifacts: str, runs: list[tuple[str]]) -> bool:
    return any(Path(url2pathname(urlsplit(artifacts).path), run).is_dir() for (run,) in runs)


def _beside(store: Path, uri: str | None) -> str | None:
    """The like of `uri` beside the store, unless its run has files only where it says."""
    parts, folder = _IN_ARTIFACTS.fullmatch(uri or ""), store.parent / ARTIFACTS
    if parts and ((folder / parts["run"]).is_dir() or not _holds(parts["root"], [(parts["run"],)])):
        return folder.as_uri() + parts["rest"]
    return uri


def _opened(store: Path, mode: str) -> "contextlib.closing[sqlite3.Connection]":
    return contextlib.closing(sqlite3.connect(f"{store.as_uri()}?mode={mode}", uri=True, timeout=30))
