"""`kingmaker simulate`: its files go through the ordinary readers."""

import numpy as np
import pyarrow as pa
import pytest

from kingmaker.cli import main
from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.tables.frames import frames
from kingmaker.pipelines.tables.samples.class_counts import count_classes
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.rates import fit_rates
from kingmaker.pipelines.tables.samples.sampling import samples


def simulated(folder, *arguments):
    assert main(["simulate", "--out", str(folder), *map(str, arguments)]) == 0
    matches, rejects = read_matches([str(folder)])
    assert rejects == []
    return matches


def samples_of(match, config=SamplingConfig()):  # noqa: B008 - it is frozen
    counted = count_classes(match, config)
    rates = fit_rates(counted.append_column("split", pa.array(["train"] * len(counted), pa.string())), config)
    return samples(match, "train", rates, config)


def differing(one, other):
    return [name for name in one.column_names if not one[name].equals(other[name])]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """One match in each format."""
    return {
        form: simulated(tmp_path_factory.mktemp(form), "--matches", 1, "--seed", 3, "--format", form)[0]
        for form in ("ticks", "coarse", "kaiwu")
    }


def test_a_dump_has_a_winner_and_rated_box_scores(written):
    match = written["ticks"]
    assert (match.game, match.mode, match.finished) == ("arena", "5v5", True)
    assert match.winner in (0, 1)
    assert len({player.hero for player in match.players}) == 10
    assert all(
        player.gold > 2000 and player.damage > 0 and player.rank >= 1 and player.rating for player in match.players
    )


def test_a_kaiwu_log_gives_the_same_frames_as_the_dump(written):
    assert differing(frames([written["ticks"]]), frames([written["kaiwu"]])) == []


def test_a_kaiwu_log_gives_the_same_samples_as_the_dump(written):
    expected = samples_of(written["ticks"])
    assert len(expected) > 3000
    assert differing(expected, samples_of(written["kaiwu"])) == []


def test_a_coarse_dump_gives_the_same_frames_but_for_scenes_and_no_samples(written):
    different = differing(frames([written["ticks"]]), frames([written["coarse"]]))
    assert different and all("share_" in name or "scene" in name for name in different)
    assert len(samples_of(written["coarse"])) == 0


def test_the_rating_follows_skill(tmp_path):
    players = [
        player for match in simulated(tmp_path, "--matches", 20, "--format", "coarse") for player in match.players
    ]
    assert len(players) == 200
    assert np.corrcoef([player.rank for player in players], [player.rating for player in players])[0, 1] > 0.2


def test_the_same_seed_writes_the_same_bytes(tmp_path):
    for folder, first in (("a", 0), ("b", 1)):
        simulated(tmp_path / folder, "--matches", 2 - first, "--seed", first, "--format", "coarse")
    again = sorted((tmp_path / "b").iterdir())
    assert len(again) == 2
    assert all(path.read_bytes() == (tmp_path / "a" / path.name).read_bytes() for path in again)


@pytest.mark.parametrize("arguments", [("--matches", "0"), ("--matches", "1", "--set", "arena.tick_ms=70")])
def test_a_bad_request_is_refused_and_writes_nothing(tmp_path, capsys, arguments):
    assert main(["simulate", "--out", str(tmp_path / "out"), *arguments]) == 1
    assert capsys.readouterr().err.startswith("kingmaker: ")
    assert not (tmp_path / "out").exists()
