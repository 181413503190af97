from collections import Counter
from datetime import UTC, date, datetime

import msgspec
import numpy as np
import pyarrow as pa
import pytest

from kingmaker.pipelines.tables.samples.class_counts import count_classes, counts_before
from kingmaker.pipelines.tables.samples.config import FilterConfig, Mix, SamplingConfig
from kingmaker.pipelines.tables.samples.rates import Rates, fit_rates, share_out
from kingmaker.pipelines.tables.samples.sampling import SAMPLES, hero_row_groups, samples
from tests.plays import hero, hit, match_of, rates_of, sampled, skirmish

DEFAULT = SamplingConfig()


def routine(t):
    """Each 100 s: 10 s of farming, 20 s of fighting with skills, a tick of recall, and walking with pauses."""
    second, tick = t // 1000 % 100, t // 50
    if second < 10:
        return hit("minion") if tick % 4 == 0 else {"action": "move"}
    if 20 <= second < 40:
        return hit("hero", action="skill1") if tick % 2 else {"action": "move", "x": 1000 * (second % 2)}
    return {"action": "recall" if t % 100_000 == 90_000 else "move" if tick % 2 else "none"}


@pytest.fixture(scope="module")
def long_games():
    game = match_of(hero(1, range(0, 1_000_000, 50), routine))
    return [msgspec.structs.replace(game, match_id=f"m{number}") for number in range(20)]


def count(table, *columns):
    return Counter(zip(*(table[column].to_pylist() for column in columns), strict=True))


def test_a_short_class_keeps_all_and_the_others_share_the_rest():
    assert share_out(100, np.array([3.0, 1, 1, 0]), np.array([500, 500, 4, 500])).tolist() == [72, 24, 4, 0]
    assert share_out(100, np.ones(2), np.array([5, 7])).tolist() == [5, 7]


def test_the_budget_is_shared_equally_among_scenes_and_by_ratio_within_them(long_games):
    table = sampled(*long_games, config=DEFAULT)
    scenes, classes = count(table, "scene"), count(table, "scene", "action")
    assert len(table) == pytest.approx(0.75 * 20_000, rel=0.03)
    assert scenes["return",] == 200
    for scene in ("combat", "lane_farm", "navigation"):
        assert scenes[scene,] == pytest.approx((15_000 - 200) / 3, rel=0.05)
    assert classes["navigation", "move"] / classes["navigation", "none"] == pytest.approx(10, rel=0.15)
    assert classes["combat", "move"] / classes["combat", "skill1"] == pytest.approx(3, rel=0.12)
    before = counts_before(count_classes(long_games[0], DEFAULT))
    natural = before["lane_farm", "move"] / before["lane_farm", "attack"]
    assert classes["lane_farm", "move"] / classes["lane_farm", "attack"] == pytest.approx(natural, rel=0.12)


def test_weights_restore_the_counts_before_sampling(long_games):
    totals = sampled(*long_games, config=DEFAULT).group_by(["scene", "action"]).aggregate([("weight", "sum")])
    before = counts_before(count_classes(long_games[0], DEFAULT))
    for row in totals.to_pylist():
        assert row["weight_sum"] == pytest.approx(20 * before[row["scene"], row["action"]], rel=0.15)


@pytest.mark.parametrize(
    ("split", "config"), [("test", DEFAULT), ("train", SamplingConfig(balance_scenes=False, balance_actions=False))]
)
def test_held_out_matches_and_unbalanced_training_are_thinned_uniformly(long_games, split, config):
    weights = sampled(*long_games[:2], config=config, split=split)["weight"].to_numpy()
    assert weights == pytest.approx(20 / 0.75)


def test_at_most_half_of_sparse_ticks_are_kept():
    assert len(sampled(match_of(hero(1, range(0, 5_000_000, 2500), lambda t: {})), config=DEFAULT)) == pytest.approx(
        1000, rel=0.08
    )


def test_shares_ratios_and_regions_can_be_set_for_one_hero(long_games):
    mix = Mix({"lane_farm": 0, "combat": 2}, {"navigation": {"none": 0}}, {"combat": (500, -10, 1500, 10)})
    classes = count(sampled(*long_games, config=SamplingConfig(heroes={101: mix})), "scene", "action")
    assert set(classes) == {("combat", "move"), ("navigation", "move"), ("return", "recall")}
    assert classes["combat", "move"] / classes["navigation", "move"] == pytest.approx(2, rel=0.08)
    assert sampled(long_games[0], config=SamplingConfig(heroes={7: mix})) == sampled(long_games[0], config=DEFAULT)


@pytest.mark.parametrize("per_second", [0.75, 20])
def test_each_unbroken_attack_gives_as_many_samples_however_long(per_second):
    match = match_of(hero(1, range(0, 600_000, 50), lambda t: hit("hero", 6 if t % 6000 < 500 else 7)))

    def per_attack(**settings):
        times = sampled(match, config=SamplingConfig(per_second=per_second, **settings))["t_ms"].to_numpy()
        return np.bincount(times // 6000 * 2 + (times % 6000 >= 500), minlength=200)

    assert np.ptp(per_attack()) <= 1 and per_attack().min() >= 2
    unnormalised = per_attack(normalise_attacks=False)
    assert unnormalised[1::2].sum() > 7 * unnormalised[::2].sum()


def rated_games(count, **scores):
    game = match_of(hero(1, range(0, 400, 100), lambda t: {}))
    player = game.players[0]
    return [
        msgspec.structs.replace(
            game, match_id=str(n), players=[msgspec.structs.replace(player, **{k: v(n) for k, v in scores.items()})]
        )
        for n in range(count)
    ]


def kept_games(games, split="train", **settings):
    table = sampled(*games, config=SamplingConfig(FilterConfig(**settings), budget=False), split=split)
    return sorted(map(int, table["match_id"].unique().to_pylist()))


def test_the_best_tenth_of_a_heros_games_train_but_never_fewer_than_fifty():
    games = rated_games(60, rating=float)
    assert kept_games(games) == list(range(10, 60))
    assert kept_games(games, always_keep=2) == list(range(54, 60))
    assert len(kept_games(games, "validation", always_keep=2)) == len(kept_games(games, performance="none")) == 60


def test_without_a_rating_the_filter_uses_the_box_score_or_says_that_it_is_off():
    shares = dict.fromkeys(
        ("assists", "damage_share", "damage_taken_share", "gold_share", "participation"), lambda n: 0
    )
    games = rated_games(10, kills=lambda n: n, deaths=lambda n: 2 * n * (n != 3), **shares)
    assert kept_games(games, always_keep=2) == [0, 3]
    assert kept_games(games, always_keep=2, weights=(0, 1, 0, 0, 0, 0, 0, 0)) == [8, 9]
    assert kept_games(games, always_keep=1, performance="kda") == [3]
    assert rates_of(games, DEFAULT).notices == []
    assert len(kept_games(rated_games(10), always_keep=2)) == 10
    assert "performance filter is off for 10 of 10" in rates_of(rated_games(10), DEFAULT).notices[0]


def test_games_are_filtered_by_hero_rank_side_and_date():
    games = rated_games(4, hero=lambda n: n, rank=lambda n: n or None)
    for day, game in enumerate(games[1:], 1):
        game.started_at = int(datetime(2024, 5, day, tzinfo=UTC).timestamp())
    assert kept_games(games, heroes=(0, 2)) == [0, 2]
    assert kept_games(games, min_rank=2) == [2, 3]
    assert kept_games(games, since=date(2024, 5, 2), until=date(2024, 5, 2)) == [2]
    assert kept_games(games, side="red") == []
    assert "no samples" in rates_of(games, SamplingConfig(FilterConfig(side="red"))).notices[0]


def test_samples_do_not_depend_on_the_order_of_matches_or_rows_and_survive_stored_rates():
    tables = {str(seed): skirmish(seed) for seed in range(3)}
    matches = [match_of(table, match_id=name) for name, table in tables.items()]
    rates = rates_of(matches, DEFAULT)
    stored = msgspec.json.decode(msgspec.json.encode(rates_of(matches[::-1], DEFAULT)), type=Rates)
    assert stored == rates
    shuffled = match_of(tables["1"].take(np.random.default_rng(0).permutation(len(tables["1"]))), match_id="1")
    first = samples(matches[1], "train", rates, DEFAULT)
    assert len(first) > 100 and first.schema == SAMPLES
    assert samples(shuffled, "train", stored, DEFAULT) == first
    assert samples(matches[1], "train", rates, SamplingConfig(seed=1)) != first


def test_a_match_without_actions_has_no_census_and_no_samples():
    match = match_of(skirmish(0).drop_columns("action"))
    assert count_classes(match, DEFAULT).num_rows == samples(match, "train", Rates(), DEFAULT).num_rows == 0
    assert rates_of([match], DEFAULT) == Rates()
    assert counts_before(pa.concat_tables([count_classes(match, DEFAULT)])) == {}


def test_held_out_samples_are_capped_at_a_share_of_the_training_ones(long_games, monkeypatch):
    counted = pa.concat_tables([count_classes(match, DEFAULT) for match in long_games])
    counted = counted.append_column("split", pa.array(["train", "test"] * 10))
    assert len(samples(long_games[1], "test", fit_rates(counted, DEFAULT), DEFAULT)) == pytest.approx(750, rel=0.1)
    monkeypatch.setattr("kingmaker.pipelines.tables.samples.rates.FEW_HELD_OUT", 100)
    held = pa.concat_tables(
        [samples(match, "test", fit_rates(counted, DEFAULT), DEFAULT) for match in long_games[1::2]]
    )
    assert len(held) == pytest.approx(0.1 * 7500, rel=0.1)
    assert held["weight"].to_numpy().sum() == pytest.approx(10 * 20_000, rel=0.1)


def test_row_groups_hold_one_split_and_one_hero_and_lose_nothing(monkeypatch):
    monkeypatch.setattr("kingmaker.pipelines.tables.samples.sampling.ROW_GROUP", 50)
    splits = ("train", "test", "train")
    tables = [sampled(match_of(skirmish(n, 100, 60), match_id=str(n)), split=each) for n, each in enumerate(splits)]
    for held in (1, 10**9):
        monkeypatch.setattr("kingmaker.pipelines.tables.samples.sampling.SORTED_BYTES", held)
        groups = list(hero_row_groups([*tables, SAMPLES.empty_table()]))
        assert all(len(count(group, "split", "hero")) == 1 and len(group) <= 50 for group in groups)
        keys = [(name, "ascending") for name in ("match_id", "t_ms", "unit")]
        assert pa.concat_tables(groups).sort_by(keys) == pa.concat_tables(tables)
