import shutil

import pytest

from kingmaker.pipelines.lake.selection import Selection
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import Request, make_plan, task_of
from kingmaker.training.joint.config import JointConfig
from kingmaker.training.policy.config import PolicyConfig
from kingmaker.training.registry.storage import save_model
from tests import dumps, leagues, ratings
from tests.joint_lakes import lake_of


@pytest.fixture(scope="session")
def mixed_lake(tmp_path_factory):
    """Riot timelines; KPL polls and rated box scores; and ticks under the arena's name."""
    folder = tmp_path_factory.mktemp("mixed")
    dumps.save_riot(folder / "raw" / "lol", range(40))
    for number in range(20):
        dumps.save(folder / "raw" / f"polls-{number}.jsonl", dumps.kpl_polls(number, 420_000))
        dumps.save(folder / "raw" / f"rated-{number}.json", ratings.battle(number))
    for number in range(6):
        heroes = [1 + (3 * number + seat) % 20 for seat in range(10)]
        dumps.save_tick_dump(folder / "raw", *dumps.tick_dump(number, tick_ms=2000, game="arena", heroes=heroes))
    return lake_of(folder / "raw", folder / "lake")


@pytest.fixture(scope="session")
def league_lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    return lake_of(leagues.save_season(folder / "raw"), folder / "lake")


@pytest.fixture(scope="session")
def model_folder(mixed_lake, tmp_path_factory):
    """`model_folder(game, kind="joint", **settings)`: a briefly trained model, made once."""
    root = tmp_path_factory.mktemp("models")

    def trained(game, kind="joint", **settings):
        folder = root / "-".join([game, kind, *map(str, settings.values())])
        if not folder.exists():
            request = Request(
                kind=kind,
                data=mixed_lake,
                settings={"joint": JointConfig, "policy": PolicyConfig}[kind](**settings),
                train=TrainConfig(steps=30 if kind == "joint" else 2, batch_size=64, validations=1),
                selection=Selection(game=game),
            )
            plan = make_plan(request)
            fit(plan)
            task_of(kind).calibrate(plan, request)
            save_model(plan.model, folder)
        return str(folder)

    return trained


@pytest.fixture
def no_registry(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/none.db")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails on any console error or dialog, or a request to anywhere else."""
    faults, pages = [], []

    def opened(address, width=1280, height=800, **options):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        own = "file:" if address.startswith("file:") else "/".join(address.split("/")[:3]) + "/"
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda ask: ask.url.startswith((own, "data:", "blob:")) or faults.append(ask.url))
        page.goto(address)
        pages.append(page)
        return page

    opened.faults = faults
    yield opened
    for page in pages:
        page.close()
    assert not faults
