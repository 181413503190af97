"""Which version of a model is the champion."""

from typing import Any

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.registry.loading import CHALLENGER, CHAMPION

REPLACED = "kingmaker.replaced"  # a version's tag: the champion that it took over from
VERDICT = "kingmaker.verdict"  # and why it did or did not


def aliases(client: Any, name: str) -> dict[str, str]:
    return {alias: str(version) for alias, version in client.get_registered_model(name).aliases.items()}


def promote(client: Any, name: str, version: str) -> None:
    before = aliases(client, name)
    if before.get(CHAMPION, version) != version:
        client.set_model_version_tag(name, version, REPLACED, before[CHAMPION])
    client.set_registered_model_alias(name, CHAMPION, version)
    if before.get(CHALLENGER) == version:
        client.delete_registered_model_alias(name, CHALLENGER)


def roll_back(client: Any, name: str) -> str:
    """Give the alias back to the version that held it before, which is returned. Repeating it goes further back."""
    champion = aliases(client, name).get(CHAMPION)
    earlier = champion and client.get_model_version(name, champion).tags.get(REPLACED)
    if not earlier:
        raise KingmakerError(f"{name} has had no earlier champion")
    client.set_registered_model_alias(name, CHAMPION, earlier)
    client.set_registered_model_alias(name, CHALLENGER, champion)
    return str(earlier)
