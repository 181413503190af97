"""The wheel, away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests import dumps

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_source_file_and_runs_on_its_own(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    sources = [path for name in ("kingmaker", "pipelines", "training") for path in (ROOT / name).rglob("*.*")]
    sources = [path.relative_to(ROOT) for path in sources if "__pycache__" not in path.parts]
    assert [path for path in sources if not (site / path).exists()] == []

    dumps.save(tmp_path / "match.json", dumps.kpl())
    code = "import kingmaker as k; print(k.__file__, len(k.rate(k.read_match('match.json'), 'published')))"
    environment = os.environ | {"PYTHONPATH": str(site)}
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.stdout == f"{site}/kingmaker/__init__.py 10\n", result.stderr
