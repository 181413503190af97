import io
import sys

import pytest

from kingmaker import cli
from kingmaker.training.cluster import submit
from tests.ratings import HEADER


@pytest.mark.parametrize("option", ["--model", "--out", "--config"])
def test_an_option_given_twice_is_an_error(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["predict", "dumps", option, "a", f"{option}=b"])
    assert f"{option} takes one value" in capsys.readouterr().err


def test_a_list_given_twice_keeps_both():
    args = cli.parser().parse_args(["evaluate", "joint", "--data=x", "--sizes", "1", "2", "--sizes", "3"])
    assert args.sizes == [1, 2, 3]
    assert cli.parser().parse_args(["plays", "--match", "a", "--match", "b", "c"]).match == ["a", "b", "c"]


def test_a_submitted_command_gives_each_option_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recipe.yaml").touch()
    jobs = []
    monkeypatch.setattr(submit, "submit", lambda command, *rest: jobs.append([*command, "--config", "uploaded.yaml"]))
    assert cli.main(["submit", "train", "joint", "--data=lake", "--from", ".", "--config", "recipe.yaml"]) == 0
    job = cli.parser().parse_args(jobs[0])
    assert (job.kind, job.data, job.start) == ("joint", str(tmp_path / "lake"), str(tmp_path))


@pytest.mark.parametrize(("encoding", "shown"), [("ascii", r"\u5ec9\u9887"), ("cp1252", r"\u5ec9"), ("gbk", "廉颇")])
def test_a_console_that_is_not_utf_8_shows_what_it_can(tmp_path, monkeypatch, encoding, shown):
    (tmp_path / "board.csv").write_text(f"name,{HEADER}\n廉颇,5,2,7,23.5,18,21,60", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    assert cli.main(["rate", str(tmp_path / "board.csv"), "--model", "published"]) == 0
    assert shown in sys.stdout.buffer.getvalue().decode(encoding)
