"""Raw files and the lake on a real S3 server."""

import gzip
import shutil
from types import SimpleNamespace

import pytest

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.files.listing import list_files
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.transaction import transaction
from tests import dumps
from tests.cluster.servers import listening, run
from tests.reading import contents, outcome
from tests.runners import InProcess

SERVICES = ("s3",)


@pytest.fixture(scope="module")
def files(stack, tmp_path_factory):
    """The same files on disk and on S3."""
    folder = tmp_path_factory.mktemp("files")
    dumps.save_riot(folder / "a", range(3))
    dumps.save_riot(folder / "a" / "deep", range(3, 5))
    dumps.save_riot(folder / "[b] 100%20 赛#?", range(5, 7))
    for number, form in enumerate(("zip", "gztar")):
        packed = dumps.save_riot(tmp_path_factory.mktemp("packed"), [7 + number])
        shutil.make_archive(folder / form, form, packed)
    return str(folder), stack.upload(folder, "files")


@pytest.mark.parametrize("name", ["", "a", "a/", "a/0.json", "a/*.json", "*/deep", "**/3*", "[b] 100%20 赛#?", "*.zip"])
def test_a_name_means_the_same_files_as_on_a_disk(files, name):
    on_disk, on_s3 = ([file.path.removeprefix(root) for file in list_files([f"{root}/{name}"])] for root in files)
    assert on_disk and on_s3 == on_disk


def test_a_lake_grows_as_on_a_disk(stack, files, tmp_path):
    for root, lake in zip(files, (tmp_path / "local", "s3://kingmaker/lake"), strict=True):
        etl([f"{root}/a"], lake, runner=InProcess())
        etl([root], lake, runner=InProcess(2))
        assert "Read 0 new" in str(etl([root], lake, runner=InProcess()))
        etl([], lake, runner=InProcess(), rebuild=True)
    tables = contents(stack.download("s3://kingmaker/lake", tmp_path / "copy"))
    assert len(tables["matches"]) == 9 and tables == contents(tmp_path / "local")
    assert outcome(files[1]) == outcome(files[0])


def test_an_open_file_outlasts_the_run_that_replaces_it(files):
    etl([files[1]], "s3://kingmaker/read", runner=InProcess())
    lake = Lake("s3://kingmaker/read")
    with lake.filesystem.open_input_file(lake.files("frames")[0]) as file:
        etl([], "s3://kingmaker/read", runner=InProcess(), rebuild=True)
        assert file.read(4) == b"PAR1"
    assert lake.dataset("matches").to_table().num_rows == 9


def test_a_second_writer_is_refused(files):
    etl([files[1]], "s3://kingmaker/busy", runner=InProcess())
    with transaction("s3://kingmaker/busy"), pytest.raises(KingmakerError, match="another run"):
        etl([files[1]], "s3://kingmaker/busy", runner=InProcess())


def test_a_read_that_breaks_off_rejects_nothing(stack, tmp_path, monkeypatch):
    document = dumps.save(tmp_path / "match.json", dumps.opendota()).read_bytes()
    with stack.s3.open_output_stream("kingmaker/broken/match.gz", compression=None) as stream:
        stream.write(gzip.compress(document))
    reads = []

    def readinto(buffer):
        reads.append(len(buffer))
        if len(reads) > 1:
            raise OSError("connection reset")
        buffer[:40] = gzip.compress(document)[:40]
        return 40

    failing = SimpleNamespace(open_input_file=lambda path: SimpleNamespace(readinto=readinto, seek=lambda *_: 0))
    with monkeypatch.context() as patch, pytest.raises(KingmakerError, match="broke off: connection reset"):
        patch.setattr(
            "kingmaker.pipelines.ingest.files.unpacking.paths", SimpleNamespace(resolve=lambda path: (failing, path))
        )
        etl(["s3://kingmaker/broken"], tmp_path / "lake", runner=InProcess())
    etl(["s3://kingmaker/broken"], tmp_path / "lake", runner=InProcess())
    assert Lake(tmp_path / "lake").dataset("matches").count_rows() == 1


@pytest.mark.parametrize("location", ["s3://key:hunter2@bucket/lake", "s3://key:hunter2/x@bucket/lake"])
def test_credentials_in_a_location_are_refused_unseen(location):
    with pytest.raises(KingmakerError, match="AWS_SECRET_ACCESS_KEY") as caught:
        paths.absolute(location)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("raw", "out", "wrong", "cause"),
    [
        ("s3://kingmaker/files", "lake", {"AWS_SECRET_ACCESS_KEY": "hunter2"}, "ACCESS_DENIED"),
        ("s3://kingmaker/nothing", "lake", {}, "no such file"),
        ("s3://kingmaker/files", "s3://no-bucket/lake", {}, "no-bucket"),
        ("s3a://kingmaker/files", "lake", {}, "s3://BUCKET/KEY"),
    ],
)
def test_a_mistake_is_one_line(stack, files, tmp_path, raw, out, wrong, cause):
    said = run("kingmaker", "etl", raw, "--out", out, env=stack.env | wrong, cwd=tmp_path, code=1)
    assert cause in said and said.count("\n") == 1 and "hunter2" not in said


def test_the_server_is_on_loopback(stack):
    assert listening(stack.processes) == {"127.0.0.1"}
