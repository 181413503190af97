"""Files as people keep them give the clean result, or a reject that says what to do."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import tarfile
import zipfile

import pyarrow as pa
import pytest

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.reading import read_matches
from tests import dumps, kaiwu_logs
from tests.reading import outcome

DOCUMENTS = [
    *dumps.riot(1),
    *dumps.riot(2, v5=False),
    dumps.opendota(),
    *dumps.kpl_polls()[-3:],
    dumps.camp(),
    *kaiwu_logs.log(),
]
LINES = "\n".join(map(json.dumps, DOCUMENTS)).encode()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def each_in_a_file(encode=lambda document: json.dumps(document).encode(), ending=".json"):
    return {f"比赛 记录/{number}{ending}": encode(document) for number, document in enumerate(DOCUMENTS)}


def read(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return outcome(folder)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    matches, rejects = read(tmp_path_factory.mktemp("clean"), each_in_a_file())
    assert (len(matches), rejects) == (6, [])
    return matches


FORMS = {
    "pretty_bom_crlf": each_in_a_file(
        lambda d: codecs.BOM_UTF8 + json.dumps(d, indent=2).replace("\n", "\r\n").encode()
    ),
    "sorted_keys": each_in_a_file(lambda d: json.dumps(d, sort_keys=True).encode()),
    "wrapped": each_in_a_file(lambda d: json.dumps({"meta": {"game_duration": 1}, "data": "", "raw_data": d}).encode()),
    "gzip_each": each_in_a_file(lambda d: gzip.compress(json.dumps(d).encode()), ".json.gz"),
    "no_ending": each_in_a_file(ending=""),
    "lines": {"all.txt": LINES},
    "lines_bom_crlf_blank": {"all.jsonl": codecs.BOM_UTF8 + b"\r\n" + LINES.replace(b"\n", b"\r\n\r\n")},
    "array": {"all.json": json.dumps(DOCUMENTS).encode()},
    "pretty_array_in_object": {"all.json": json.dumps({"matches": DOCUMENTS}, indent=1).encode()},
    "pretty_array_named_lines": {"all.jsonl": json.dumps(DOCUMENTS, indent=1).encode()},
    "end_to_end": {"all.jsonl": LINES.replace(b"\n", b"")},
    "pretty_end_to_end": {"all.json": "\n".join(json.dumps(each, indent=1) for each in DOCUMENTS).encode()},
    "python_nan": each_in_a_file(lambda d: json.dumps(d | {"reward": [float("nan"), -float("inf")]}).encode()),
    "zstd": {"all.jsonl.zst": pa.compress(LINES, "zstd", asbytes=True)},
    "xz": {"all.jsonl.xz": lzma.compress(LINES)},
    "appended_gzip": {"all.gz": gzip.compress(LINES[:999]) + gzip.compress(LINES[999:])},
    "zip": {"all.zip": zipped(each_in_a_file())},
    "tar_bz2": {"all.tar.bz2": bz2.compress(tarred(each_in_a_file()))},
    "zip_in_tar_gz": {"all.tgz": gzip.compress(tarred({"./inner.zip": zipped({"all.jsonl": LINES})}))},
    "name_not_utf8": {os.fsdecode("比赛.jsonl".encode("gbk")): LINES},
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_changes_nothing(tmp_path, clean, form):
    assert read(tmp_path, FORMS[form]) == (clean, [])


def test_a_tick_dump_in_an_archive(tmp_path):
    folder = dumps.save_tick_dump(tmp_path / "plain", *dumps.tick_dump())
    members = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert read(tmp_path / "packed", {"a.tar.gz": gzip.compress(tarred(members))}) == outcome(folder)


BAD = {
    "empty": (b"", "empty_file"),
    "blank": (b" \n\n", "empty_file"),
    "notes": (b"Remember to buy wards", "unknown_format"),
    "html": (b"<html>502 Bad Gateway</html>", "unknown_format"),
    "pickle": (b"\x80\x04\x95", "unknown_format"),
    "settings": (b'{"theme": "dark", "format": "wide"}', "not_a_match"),
    "rate_limit": (b'{"status": {"message": "Rate limit exceeded", "status_code": 429}}', "error_body"),
    "truncated": (json.dumps(dumps.kpl()).encode()[:700], "bad_json"),
    "wrong_type": (json.dumps(dumps.opendota() | {"duration": [1]}).encode(), "bad_document"),
    "truncated_gzip": (gzip.compress(json.dumps(dumps.kpl()).encode())[:200], "damaged_archive"),
    "truncated_zip": (zipped({"a": LINES})[:200], "damaged_archive"),
    "truncated_parquet": (b"PAR1 and no more", "bad_document"),
    "deep": (b"[" * 200_000 + b"]" * 200_000, "over_limit"),
    "deep_wrapper": (b'{"a":' * 50 + json.dumps(dumps.kpl()).encode() + b"}" * 50, "over_limit"),
    "nested_archives": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(gzip.compress(LINES))))), "over_limit"),
    "bomb": (pa.compress(b"[" + b" " * (64 << 20), "zstd", asbytes=True), "over_limit"),
    "too_long": (json.dumps(dumps.kpl(t_ms=limits.MATCH_MS + 1000)).encode(), "over_limit"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_one_reject_and_harms_no_other(tmp_path, name):
    content, reason = BAD[name]
    good = dumps.save(tmp_path / "good.json", dumps.opendota(7))
    assert read(tmp_path, {"bad.json": content}) == (outcome(good)[0], [reason])
    assert read_matches([tmp_path])[1][0].path == f"{tmp_path}/bad.json"


def test_a_damaged_line_costs_only_itself(tmp_path, clean):
    assert read(tmp_path, {"all.jsonl": b'torn": 1}\n' + LINES + b'\n{"data": {"win_camp"'}) == (clean, ["bad_json"])
    assert read_matches([tmp_path])[1][0].detail.startswith("line 1: ")


def test_endless_junk_lines_are_given_up(tmp_path):
    assert read(tmp_path, {"junk.jsonl": b"{}\n" * 50_000}) == ([], ["not_a_match", "over_limit"])


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 1000)
    assert read(tmp_path, {"a.json": json.dumps(DOCUMENTS).encode(), "b.json": b"[\n" + LINES}) == (
        [],
        ["over_limit"] * 2,
    )
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    assert read(tmp_path / "c", {"c.json": json.dumps({"error": "short"}).encode()}) == ([], ["over_limit"])


def test_links_pipes_and_globs(tmp_path):
    dumps.save(tmp_path / "a [1]" / "deep" / "1.json", dumps.kpl())
    (tmp_path / "a [1]" / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.json").symlink_to(tmp_path / "nothing")
    os.mkfifo(tmp_path / "pipe")
    matches, rejects = outcome(tmp_path)
    assert (len(matches), rejects) == (1, ["unknown_format", "unreadable"])
    assert outcome(f"{tmp_path}/*/deep/*.json", tmp_path / "a [1]" / "deep") == (matches, [])
    with pytest.raises(KingmakerError, match="no such file"):
        outcome(tmp_path / "*.zip")
