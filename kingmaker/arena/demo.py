"""The whole product on simulated matches, one stage after another."""

import contextlib
import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import msgspec

from kingmaker import write_report
from kingmaker.arena.config import PLAY_SEED
from kingmaker.arena.contest import Contestant, Score, contest
from kingmaker.arena.recovery import recovery
from kingmaker.arena.simulate import simulate
from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import redacted
from kingmaker.pipelines.base.progress import notice, text_table
from kingmaker.pipelines.games.arena import GAME
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.jobs.java import find_java
from kingmaker.pipelines.jobs.spark import spark_runner
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.training.cluster.session import Cluster
from kingmaker.training.engine.evaluation import evaluate
from kingmaker.training.engine.task import Request
from kingmaker.training.joint.model import Joint
from kingmaker.training.policy.model import Policy
from kingmaker.training.registry.run import Trained, train
from kingmaker.training.registry.tracking import connect, embedded_store, tracking_uri

STAGES = 6
OPPONENTS = ("novice", "mixed")


def demo(out: str, config: Config) -> str:
    """Returns the results, as text."""
    if "://" in out:
        raise KingmakerError(f"the demo writes a report to open here, so --out must be a local folder, not {out}")
    sizes, dumps, lake = config.arena.demo, f"{out}/dumps", f"{out}/lake"
    find_java()  # what is missing should stop the demo now, not minutes in
    connect()
    with _stage(1, f"Simulate {sizes.matches:,} matches in full and {sizes.coarse_matches:,} coarsely"):
        simulate(sizes.matches, dumps, "ticks", 0, config.arena)
        # Between even teams the draft decides more, so a third as many matches reveal the synergies and counters.
        league = msgspec.structs.replace(config.arena, players="expert")
        simulate(sizes.coarse_matches, dumps, "coarse", sizes.matches, league)
    with _stage(2, "Make frames and samples with Spark"), spark_runner(config.spark) as runner:
        etl([dumps], lake, config.lake, config.sampling, runner=runner)

    steps = config.train.steps or (None if config.train.epochs else sizes.policy_steps)
    scope: dict[str, Any] = {"data": lake, "selection": Selection(game=GAME.name)}
    joint_request = Request(kind="joint", settings=config.joint, train=config.train, **scope)
    policy_schedule = msgspec.structs.replace(config.train, steps=steps)
    with Cluster(config.ray) as cluster:
        with _stage(3, "Train and register the joint model"):
            joint = train(joint_request, cluster, config.registry)
            test = evaluate(joint.model, joint_request, "test").figures
        with _stage(4, "Train and register the policy"):
            request = Request(kind="policy", settings=config.policy, train=policy_schedule, **scope)
            policy = train(request, cluster, config.registry)

    with _stage(5, f"Play {2 * sizes.played:,} matches"):
        player = Contestant("policy", cast(Policy, policy.model))
        scores = [contest(player, Contestant(level), sizes.played, PLAY_SEED, config.arena) for level in OPPONENTS]
    report = Path(out, "report.html").absolute()
    with _stage(6, "Report on a match that neither model has seen"):
        simulate(1, f"{out}/unseen", "ticks", PLAY_SEED, config.arena)
        write_report(f"{out}/unseen", report, joint=joint.model, policy=policy.model)
    results = (_joint_results(joint, test), _policy_results(policy, scores))
    return "\n\n".join([*results, f"The match report: {report.as_uri()}", _opening_mlflow()])


@contextlib.contextmanager
def _stage(number: int, title: str) -> Iterator[None]:
    notice(f"[{number}/{STAGES}] {title}")
    started = time.monotonic()
    yield
    notice(f"[{number}/{STAGES}] done in {time.monotonic() - started:.0f} s\n")


def _joint_results(trained: Trained, test: dict[str, Any]) -> str:
    model = cast(Joint, trained.model)
    scored = {"joint model": test, "gold lead and time": test["baselines"]["gold"]}
    rows = [(name, figures["log_loss"], figures["accuracy"]) for name, figures in scored.items()]
    lines = [str(trained.published), text_table(rows, ("on simulated test matches", "log loss", "accuracy"), digits=3)]
    if model.spec.heroes:
        found = recovery(model.spec.heroes, model.synergy(), model.counters())
        lines.append(
            f"Rank correlation with what the arena planted: synergies {found['synergies']:.2f}, "
            f"counters {found['counters']:.2f}."
        )
    return "\n".join(lines)


def _policy_results(trained: Trained, scores: list[Score]) -> str:
    rows = [
        (each["against"], f"{each['wins']} of {each['matches']}", "{:.0%} to {:.0%}".format(*each["interval"]))
        for each in map(Score.figures, scores)
    ]
    return f"{trained.published}\n{text_table(rows, ('against scripted players', 'won', '95% interval'))}"


def _opening_mlflow() -> str:
    if embedded_store() is None:
        return f"MLflow is at {redacted(tracking_uri())}"
    command = [str(Path(sys.executable).with_name("mlflow")), "ui", "--backend-store-uri", tracking_uri()]
    return f"To open MLflow at http://127.0.0.1:5000, run:\n  MLFLOW_DISABLE_TELEMETRY=true {shlex.join(command)}"
