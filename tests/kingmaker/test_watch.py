"""Following files as they grow. Whatever happens to them on the way, the figures are `predict`'s."""

import gzip
import json
import os
import random

import pyarrow.parquet as pq
import pytest

import kingmaker
from kingmaker.arena.kaiwu_log import lines
from kingmaker.arena.simulate import record
from kingmaker.cli import main
from kingmaker.pipelines.tables.frames import frames
from kingmaker.watch import episode, files
from kingmaker.watch.feed import Feed
from tests import dumps, kaiwu_logs


@pytest.fixture(scope="module")
def log():
    """A whole simulated match, with its fights, recalls, fog, dragons and towers."""
    return [line + b"\n" for line in lines(record(0, "expert", 1000), "seed-0")]


def edited(log, edit):
    return [json.dumps(edit(json.loads(line))).encode() + b"\n" for line in log]


def as_real(line):
    """As Tencent's engine logs it: no id of its own, and one camp's view."""
    return {"frame_ms": line["frame_ms"], "0": line["0"] | {"env_id": "1"}, "1": {"camp": 0, "frame_state": {}}}


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def whole_frames(path):
    return frames(kingmaker.read_matches(path))


def latest(feed):
    list(feed.updates())
    return feed.on_air().timeline


def features(table):
    return table.drop_columns(["match_id", "blue_wins"])


@pytest.mark.parametrize(("game", "edit"), [("arena", None), ("hok", as_real)])
def test_every_update_of_a_growing_kaiwu_log_has_the_finished_matchs_frames(log, game, edit, model_folder, tmp_path):
    content, path = b"".join(edited(log, edit) if edit else log), tmp_path / "live.log"
    expected = frames(kingmaker.read_matches(content))
    feed, rng, done, updates = Feed([str(path)], model_folder(game)), random.Random(0), 0, []
    while done < len(content):
        append(path, content[done : (done := done + rng.randrange(len(content) // 25))])  # ends in the middle of a line
        updates += feed.updates()
    assert len(updates) > 15
    assert feed.on_air(updates[0].timeline.match.match_id).timeline is updates[-1].timeline
    assert updates[1].timeline.started
    for timeline in (update.timeline for update in updates):  # the score keeps up with the chart
        assert timeline.latest("kills")[0].sum() == sum(event.kind == "kill" for event in timeline.events)
    for update in updates:
        # An enemy last seen within the allowance after a frame is known to be so only at the next one.
        settled = len(update.timeline.frames) - bool(edit and not update.ended)
        assert features(update.timeline.frames).slice(0, settled).equals(features(expected).slice(0, settled))
    assert [update.ended for update in updates] == [False] * (len(updates) - 1) + [True]
    assert updates[-1].timeline.predictions.equals(kingmaker.predict(path, model_folder(game)))
    assert len(feed.timelines) == 1


def test_an_update_reads_only_new_lines_and_joins_no_more_rows_late_than_early(
    log, model_folder, tmp_path, monkeypatch
):
    read, joined, path = [], [], tmp_path / "live.jsonl"
    contents, join = files.text_contents, episode.kaiwu.join
    monkeypatch.setattr(files, "text_contents", lambda line, path: read.append(line) or contents(line, path))
    monkeypatch.setattr(episode.kaiwu, "join", lambda parts: joined.append(len(parts[0].ticks["t_ms"])) or join(parts))
    feed = Feed([str(path)], model_folder("arena"))
    for start in range(0, len(log) - 60, 30):
        append(path, b"".join(log[start : start + 30]))
        list(feed.updates())
    assert len(read) == start + 30
    assert max(joined) < 2.5 * joined[2] < sum(joined) / 3


def test_repeated_and_late_lines_a_replaced_file_and_a_restart_change_nothing(log, model_folder, tmp_path):
    path = tmp_path / "live.jsonl"
    feed, expected = Feed([str(path)], model_folder("arena")), frames(kingmaker.read_matches(b"".join(log[:305])))
    for part in (log[:88] + log[93:200], log[150:160], [b'{"cut": \n'], log[88:93], log[200:250]):
        append(path, b"".join(part))
        list(feed.updates())
    path.write_bytes(b"".join(log[250:305]))
    assert latest(feed).frames.equals(expected)
    path.write_bytes(b"".join(log[:305]))
    assert latest(feed).frames.equals(expected)
    assert latest(Feed([str(path)], model_folder("arena"))).predictions.equals(latest(feed).predictions)
    assert len(feed.timelines) == 1


@pytest.mark.parametrize("cut", [50, 150])
def test_a_rotated_log_stays_one_match(cut, log, model_folder, tmp_path):
    path, steps = tmp_path / "live.jsonl", edited(log[:215], as_real)
    feed = Feed([str(path)], model_folder("hok"))
    for part in (steps[:cut], steps[cut:]):
        path.write_bytes(b"".join(part))
        list(feed.updates())
    assert latest(feed).frames.equals(frames(kingmaker.read_matches(b"".join(steps))))
    assert len(feed.timelines) == 1


def test_a_file_for_each_frame_in_any_order(log, model_folder, tmp_path):
    feed, rng = Feed([str(tmp_path)], model_folder("hok")), random.Random(0)
    steps = list(enumerate(edited(log[:155], as_real)))
    steps.sort(key=lambda step: step[0] + rng.uniform(0, 8))
    for count, (number, line) in enumerate(steps):
        (tmp_path / f"frame_{number}.json").write_bytes(line)
        if count % 11 == 0:
            list(feed.updates())
    assert latest(feed).frames.equals(whole_frames(tmp_path))
    assert len(feed.timelines) == 1


def test_each_episode_of_a_log_is_a_match(model_folder, tmp_path):
    path = tmp_path / "episodes.jsonl"
    episodes = [[line | {"frame_ms": 1500} for line in kaiwu_logs.log(size=5, seed=seed)] for seed in range(3)]
    dumps.save(path, [line for each in episodes for line in each])
    updates = list(Feed([str(path)], model_folder("hok")).updates())
    assert [update.ended for update in updates] == [True] * 3
    assert {each.timeline.match.match_id for each in updates} == {
        each.match_id for each in kingmaker.read_matches(path)
    }


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_kpl_polls_half_written_repeated_and_out_of_order(preset, model_folder, tmp_path, capsys):
    rng, model = random.Random(1), model_folder("hok", preset=preset)
    polls = [dumps.kpl(3, t_ms, status=1) for t_ms in range(0, 600_000, 3500)]
    for poll in rng.sample(polls, 60):
        poll["data"]["camp1"]["push_tower_num"] = None
    polls += [dumps.kpl(3, 601_000), *rng.sample(polls, 20)]
    polls.sort(key=lambda poll: poll["data"]["game_duration"] + rng.uniform(0, 40_000))
    feed, printed = Feed([str(tmp_path)], model), {}
    for number, poll in enumerate(polls):
        text, path = json.dumps(poll, indent=number % 2 or None), tmp_path / f"{number}.json"
        for written in (text[:300], text) if number % 7 == 0 or number == len(polls) - 1 else ():
            path.write_text(written)
            for update in feed.updates():
                printed |= {row: update.timeline.chance[row] for row in update.rows}
        path.write_text(text)
    expected = kingmaker.predict(tmp_path, model)
    assert latest(feed).predictions.equals(expected)
    assert [printed[row] for row in sorted(printed)] == pytest.approx(
        expected["blue_win_probability"].to_pylist(), abs=1e-5
    )
    assert "Passed over" not in capsys.readouterr().err


def test_polls_appended_with_no_line_ends(model_folder, tmp_path):
    path = tmp_path / "polls.jsonl"
    feed = Feed([str(path)], model_folder("hok"))
    for number, poll in enumerate(dumps.kpl_polls(2, 400_000)):
        append(path, json.dumps(poll).encode())
        if number % 4 == 0:
            assert latest(feed).frames.equals(whole_frames(path))
    assert latest(feed).match.finished


@pytest.mark.parametrize("v5", [True, False])
def test_a_riot_timeline_that_is_fetched_again_and_again(v5, model_folder, tmp_path, capsys):
    match, timeline = dumps.riot(99, v5=v5)
    info, feed = timeline.get("info", timeline), Feed([str(tmp_path)], model_folder("lol"))
    every, updates = info["frames"], []
    for count in range(2, len(every) + 1):
        info["frames"] = every[:count]
        dumps.save(tmp_path / "timeline" / "99.json", timeline)
        if count == 4:
            dumps.save(tmp_path / "99.json", match)
        updates += feed.updates()
    lengths = [len(update.timeline.frames) for update in updates]
    assert not any(update.ended or update.timeline.match.winner is not None for update in updates[:-2])
    assert sum(update.ended for update in updates) == 1
    assert capsys.readouterr().err.count("missing_match") == 1
    assert lengths == sorted(lengths)
    assert len(lengths) > 8
    assert latest(feed).predictions.equals(kingmaker.predict(tmp_path, model_folder("lol")))


@pytest.mark.parametrize("timeline_first", [False, True])
def test_older_riot_matches_under_the_same_names_and_a_late_short_timeline(timeline_first, model_folder, tmp_path):
    feed, expected = Feed([str(tmp_path)], model_folder("lol")), {}
    for number in (1, 2, 3):
        match, timeline = dumps.riot(number, v5=False)
        cut = [("timeline.json", timeline | {"frames": timeline["frames"][:count]}) for count in (4, 8, 99, 5)]
        for name, document in [*cut[:timeline_first], ("match.json", match), *cut[timeline_first:]]:
            dumps.save(tmp_path / name, document)
            list(feed.updates())
        documents = [json.dumps(each).encode() for each in (match, timeline)]
        expected[str(number)] = kingmaker.predict(documents, model_folder("lol"))
        assert latest(feed).match.match_id == str(number)
    for match_id, table in expected.items():
        timeline = feed.on_air(match_id).timeline
        assert timeline.predictions.equals(table) and timeline.match.winner is not None


def test_a_shorter_copy_of_a_table_changes_nothing_but_a_correction_does(tmp_path):
    path, feed = tmp_path / "leads.csv", Feed([str(tmp_path)], "starter")
    for leads, frames_known in (([0, 500, 900], 5), ([0, 500], 5), ([0, 50], 3)):
        rows = "".join(f"hok,a,{minute},{lead}\n" for minute, lead in enumerate(leads))
        path.write_text(f"game,match_id,minute,gold_lead\n{rows}")
        assert len(latest(feed).frames) == frames_known


def test_after_a_restart_the_later_game_is_on_air_whatever_was_saved_last(model_folder, tmp_path):
    for number in (2, 1):
        text = json.dumps(dumps.kpl(number)).replace("1700000000", str(1_700_000_000 + 1800 * number))
        (tmp_path / f"{number}.json").write_text(text)
        os.utime(tmp_path / f"{number}.json", (1e9 - number,) * 2)
    assert latest(Feed([str(tmp_path)], model_folder("hok"))).match.match_id.startswith("77_2_")


def test_a_hero_swapped_in_the_draft_is_the_same_match(model_folder, tmp_path, capsys):
    feed = Feed([str(tmp_path)], model_folder("hok"))
    for number, (hero, t_ms) in enumerate([(190, 0), (191, 0), (192, 0), (193, 40_000)]):
        poll = dumps.kpl(2, t_ms, status=int(t_ms > 0))
        poll["data"]["battle_player_list"][0]["hero_id"] = hero
        dumps.save(tmp_path / f"{number}.json", poll)
        assert hero in [player.hero for player in latest(feed).match.players]
    assert (len(feed.timelines), capsys.readouterr().err) == (1, "")


def test_the_command_prints_each_frame_and_saves_predicts_table(model_folder, tmp_path, capsys):
    polls = dumps.kpl_polls(2, 400_000)
    for poll in polls:
        poll["data"]["camp1"]["team_name"] = "AG\x1b[2J"
    (tmp_path / "polls.jsonl.gz").write_bytes(gzip.compress(dumps.save(tmp_path / "p.jsonl", polls).read_bytes()))
    (tmp_path / "p.jsonl").write_text("")
    (tmp_path / "notes.txt").write_text("remember the draft")
    command = ["watch", str(tmp_path), "--model", model_folder("hok")]
    expected = kingmaker.predict(tmp_path, model_folder("hok"))
    capsys.readouterr()
    dumps.save(tmp_path / "another game.json", dumps.opendota())
    assert main([*command, "--once", "--out", str(tmp_path / "live.parquet")]) == 0
    out, err = capsys.readouterr()
    blue = round(100 * expected["blue_win_probability"][2].as_py())
    assert f"1:00  AG [2J {blue:2}% – {100 - blue:2}% 战队2" in out
    assert out.splitlines()[-1] == "  6:40  Won by AG [2J"
    assert [err.count(words) for words in ("Passed over", "notes.txt", "not of dota2")] == [2, 1, 1]
    assert pq.read_table(tmp_path / "live.parquet").equals(expected)
    assert main([*command, "--json", "--until-end", "--port", "0"]) == 0
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == expected.to_pylist()


def test_mistakes_are_named(model_folder, no_registry, tmp_path, capsys):
    path = dumps.save(tmp_path / "polls.jsonl", dumps.kpl_polls(2, 400_000))
    for arguments, cause in [
        ([str(tmp_path / "nowhere")], "no usable match"),
        ([str(path), "--model", "kingmaker-hok-joint@champion"], "has no kingmaker-hok-joint@champion"),
        ([str(path), "--model", model_folder("lol")], "not of hok"),
        ([str(path), "--out", str(path)], "overwrite the input"),
        ([str(tmp_path), "--out", str(path)], "overwrite the input"),
    ]:
        assert main(["watch", "--once", *arguments]) == 1
        assert cause in capsys.readouterr().err
