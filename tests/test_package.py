"""The wheel, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

from tests import dumps

ROOT = Path(__file__).parents[1]


def test_the_wheel_has_one_import_name_and_runs_beside_a_users_own_modules(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]  # by way of the sdist
    subprocess.run(build, check=True, capture_output=True)
    site, wheel = tmp_path / "site", next(tmp_path.glob("*.whl"))
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, wheel], check=True)
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {"kingmaker", "bin"}
    for folder, installed in (
        (ROOT / "kingmaker", site),
        (ROOT / "pipelines", site / "kingmaker"),
        (ROOT / "training", site / "kingmaker"),
    ):
        sources = [path.relative_to(ROOT) for path in folder.rglob("*.*") if "__pycache__" not in path.parts]
        assert [path for path in sources if not (installed / path).is_file()] == []

    dumps.save(tmp_path / "match.json", dumps.kpl())
    (tmp_path / "training").mkdir()
    for name in ("training/__init__.py", "pipelines.py"):
        (tmp_path / name).write_text("raise SystemExit('this is the user\\'s')")
    code = "import kingmaker as k; print(k.__file__, len(k.rate(k.read_match('match.json'), 'published')))"
    environment = os.environ | {"PYTHONPATH": str(site)}
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.stdout == f"{site}/kingmaker/__init__.py 10\n", result.stderr


def test_the_editable_install_has_one_import_name(tmp_path):
    code = (
        "from importlib.util import find_spec as f; print([bool(f(n)) for n in ('kingmaker', 'training', 'pipelines')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "[True, False, False]\n"
