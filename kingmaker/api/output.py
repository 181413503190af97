"""The one writer of every command's output files. It never replaces an input, and never leaves half a file."""

import contextlib
import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa

from kingmaker.api.table_formats import TABLE_FORMATS, header_of
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.documents import file_records
from kingmaker.pipelines.ingest.files.listing import list_files
from kingmaker.pipelines.ingest.sources.record import Record
from kingmaker.pipelines.lake.manifest import MANIFEST

# Every table of results has one of these columns, and no source does.
_RESULT = re.compile(r"\b(blue_win_probability|predicted_rating|blue_points)\b")


class Output:
    """A file to write. Make it before the work starts, so that a bad name is refused at once.

    `inputs` are what the command reads: files, folders, globs, or lists of them. Anything else among them is ignored.
    """

    def __init__(
        self, path: str | os.PathLike[str], *inputs: object, suffixes: Collection[str] = TABLE_FORMATS
    ) -> None:
        self.path = Path(path)
        if self.path.suffix.lower() not in suffixes:
            raise KingmakerError(f"cannot tell the format of {path}; its name must end in {' or '.join(suffixes)}")
        if re.match(r"\w\w+:/", os.fspath(path)):
            raise KingmakerError(f"cannot write {path}: give a local path")
        self._target = _real(path)
        if self._target.is_dir():
            raise KingmakerError(f"cannot write {path}: it is a folder")
        refuse_lake(path)
        given = [each for group in inputs for each in (group if isinstance(group, list | tuple) else [group])]
        if self._is_input([os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]):
            raise KingmakerError(f"writing {path} would overwrite the input, or other raw data; choose another name")

    def write_table(self, table: pa.Table) -> None:
        with self.replacing() as partial:
            TABLE_FORMATS[self.path.suffix.lower()](table, partial)

    def write_bytes(self, data: bytes) -> None:
        with self.replacing() as partial:
            partial.write_bytes(data)

    @contextlib.contextmanager
    def replacing(self) -> Iterator[Path]:
        """A path to write to, which takes the file's place if the block ends without an error."""
        self._target.parent.mkdir(parents=True, exist_ok=True)
        partial = self._target.with_name(f".{self._target.name}.{os.getpid()}.partial")
        try:
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file)  # some file systems report a full disk only now
            if self._target.exists():
                shutil.copymode(self._target, partial)
            partial.replace(self._target)
        except OSError as error:
            raise KingmakerError(f"cannot write {self.path}: {error.strerror or error}") from error
        finally:
            partial.unlink(missing_ok=True)

    def _is_input(self, locations: list[str]) -> bool:
        """Named as one, or holding matches, or lying among the inputs. Earlier results may lie there too."""
        if any(self._is(location) for location in locations):
            return True
        is_table = self.path.suffix.lower() in TABLE_FORMATS
        if not self._target.is_file() or (is_table and _RESULT.search(header_of(self._target))):
            return False
        for location in locations if is_table else ():
            with contextlib.suppress(KingmakerError):  # not a path, or nothing is there yet
                if "://" not in location and any(self._is(file.path) for file in list_files([location])):
                    return True
        return any(isinstance(found, Record) for file in list_files([self._target]) for _, found in file_records(file))

    def _is(self, location: str) -> bool:
        try:
            return self._target.samefile(_real(location))
        except OSError:
            return self._target == _real(location)


def refuse_lake(path: str | os.PathLike[str]) -> None:
    """A stray file in a lake would be read as part of a table."""
    for folder in (_real(path), *_real(path).parents):
        with contextlib.suppress(OSError), (folder / MANIFEST).open("rb") as manifest:
            if b'"kingmaker_lake"' in manifest.read(4096):
                raise KingmakerError(f"cannot write {path}: it is inside the lake {folder}; choose a place outside it")


def _real(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))
