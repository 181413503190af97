"""All that is used of MLflow beyond its public interface. pyproject.toml pins its minor version."""

import contextlib
import sqlite3
from pathlib import Path

_SOURCE = """
    SELECT source FROM model_versions LEFT JOIN registered_model_aliases USING (name, version)
    WHERE name = :name AND (alias = :alias OR version = :version) AND current_stage != 'Deleted_Internal'
"""


def stored_source(store: Path, name: str, alias: str | None, version: str | None) -> str | None:
    """Read straight from the embedded store, since importing MLflow would add seconds to every `predict`."""
    with contextlib.closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True, timeout=30)) as database:
        row = database.execute(_SOURCE, {"name": name, "alias": alias, "version": version}).fetchone()
    return row and row[0]
