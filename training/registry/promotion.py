"""Which version of a model is the champion."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.registry.loading import CHALLENGER, CHAMPION, load_model

if TYPE_CHECKING:
    from kingmaker.training.engine.model import Model

REPLACED = "kingmaker.replaced"  # a version's tag: the champion that it took over from
VERDICT = "kingmaker.verdict"  # and why it did or did not


class Verdict(NamedTuple):
    alias: str
    reason: str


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


def assign_alias(
    client: Any, name: str, version: str, model: "Model", score: Callable[["Model", list[str]], float] | None
) -> Verdict:
    """Give a new version its alias. `score` is a loss on some matches, or None when promotion is off."""
    verdict = _judge(name, version, aliases(client, name).get(CHAMPION), model, score)
    if verdict.alias == CHAMPION:
        promote(client, name, version)
    else:
        client.set_registered_model_alias(name, CHALLENGER, version)
    client.set_model_version_tag(name, version, VERDICT, verdict.reason)
    return verdict


def _judge(
    name: str, version: str, holder: str | None, model: "Model", score: Callable[["Model", list[str]], float] | None
) -> Verdict:
    if score is None:
        return Verdict(CHALLENGER, "promotion is off")
    if holder in (None, version):
        return Verdict(CHAMPION, "there was no champion")
    try:
        champion = load_model(model.kind, f"models:/{name}/{holder}")
        fair = sorted(model.validated_on - model.trained_on - champion.trained_on)
        if not fair:
            return Verdict(CHALLENGER, f"no validation match is new to both it and version {holder}")
        ours, theirs = score(model, fair), score(champion, fair)
    except KingmakerError as error:
        return Verdict(CHALLENGER, f"it could not be compared with version {holder}: {error}")
    reason = f"its loss is {ours:.4f} against version {holder}'s {theirs:.4f} on the same validation matches"
    return Verdict(CHAMPION if ours < theirs else CHALLENGER, reason)
