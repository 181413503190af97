"""Killed, out of disk or racing another run, a lake stays whole."""

import multiprocessing
import os
import resource
import shutil
import signal
import threading

import pytest
from pyarrow import fs

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake import lock
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.transaction import transaction
from tests import dumps
from tests.reading import committed, contents
from tests.runners import InProcess


class Mortal(fs.LocalFileSystem):
    """Kills its process at one of its changes to the disk."""

    left = 0

    def _count(self):
        Mortal.left -= 1
        if Mortal.left < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def move(self, *args):
        self._count()
        super().move(*args)

    def delete_file(self, *args):
        self._count()
        super().delete_file(*args)

    def open_output_stream(self, *args, **options):
        self._count()
        return super().open_output_stream(*args, **options)


def die_after(changes, raw, lake, rebuild):
    Mortal.left = changes
    paths.resolve = lambda location: (Mortal(), str(location))
    etl([raw], lake, runner=InProcess(), rebuild=rebuild)


def fill_the_disk(raw, lake):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    with pytest.raises(OSError, match="too large"):
        etl([raw], lake, runner=InProcess())


def exit_code(target, *args):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["pytest", "pandas", "kingmaker.pipelines.jobs.etl", "kingmaker.pipelines.tables.samples.observer"]
    )
    process = context.Process(target=target, args=args)
    process.start()
    process.join()
    return process.exitcode


@pytest.fixture
def second_night(tmp_path):
    """A lake, and raw files that add matches to it and complete one that it has."""
    raw = dumps.save_riot(tmp_path / "raw", range(5))
    (raw / "timeline" / "0.json").unlink()
    etl([dumps.save_tick_dump(raw, *dumps.tick_dump(100))], tmp_path / "before", runner=InProcess())
    dumps.save_tick_dump(dumps.save_riot(raw, [0, 5, 6]), *dumps.tick_dump(101))
    return raw, tmp_path / "before"


@pytest.mark.parametrize(("rebuild", "stride"), [(False, 7), (True, 11)])
def test_killed_at_any_change_to_the_disk(second_night, tmp_path, rebuild, stride):
    raw, before = second_night
    after = shutil.copytree(before, tmp_path / "after")
    etl([raw], after, runner=InProcess(), rebuild=rebuild)
    states, seen = [committed(before), committed(after)], set()
    for changes in range(0, 1000, stride):
        lake = shutil.copytree(before, tmp_path / f"lake{changes}")
        if (code := exit_code(die_after, changes, raw, lake, rebuild)) == 0:
            break
        assert code == -signal.SIGKILL
        seen.add(states.index(committed(lake)))
        etl([raw], lake, runner=InProcess(), rebuild=rebuild)
        assert contents(lake) == states[1]
    assert seen == {0, 1}


def test_a_first_run_killed_before_its_manifest(second_night, tmp_path):
    raw, _ = second_night
    assert exit_code(die_after, 1, raw, tmp_path / "new", False) == -signal.SIGKILL
    assert etl([raw], tmp_path / "new", runner=InProcess()).rows["matches"] == 9


def test_out_of_disk(second_night):
    raw, lake = second_night
    before = contents(lake)
    assert exit_code(fill_the_disk, raw, lake) == 0
    assert contents(lake) == before
    assert etl([raw], lake, runner=InProcess()).rows["matches"] == 9


def test_a_second_writer_is_refused(second_night):
    raw, lake = second_night
    with transaction(lake), pytest.raises(KingmakerError, match="another run"):
        etl([raw], lake, runner=InProcess())


def test_a_lease_excludes_others_until_it_lapses(tmp_path, monkeypatch):
    store = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    with lock.locked(store, "lake") as check:
        with pytest.raises(KingmakerError, match="another run"), lock.locked(store, "lake"):
            pass
        check()
    abandoned = dumps.save(tmp_path / "lake" / lock.LOCK / "abandoned", 0)
    os.utime(abandoned, (0, 0))
    with lock.locked(store, "lake") as check:
        monkeypatch.setattr(lock, "LEASE_S", 0)
        with pytest.raises(KingmakerError, match="could not renew"):
            check()
    assert not abandoned.exists()
    assert all(thread.name.find("renew") < 0 for thread in threading.enumerate())


def test_a_damaged_record_or_a_later_format_is_named(second_night):
    _, lake = second_night
    (pack,) = (lake / "_records").iterdir()
    pack.write_bytes(bytes(pack.stat().st_size))
    with pytest.raises(KingmakerError, match=f"{pack.name} is damaged"):
        etl([], lake, runner=InProcess(), rebuild=True)
    assert len(contents(lake)["matches"]) == 6
    (lake / "manifest.json").write_text('{"kingmaker_lake": 99}')
    with pytest.raises(KingmakerError, match="later release"):
        Lake(lake)
