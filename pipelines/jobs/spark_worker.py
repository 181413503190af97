"""What a Spark executor runs."""

import errno
import pickle
from collections.abc import Iterator

import pyarrow as pa

from pipelines.errors import KingmakerError


def run_tasks(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The pickles are the driver's own tasks and their results, never a user's data."""
    for batch in batches:
        for number, task in zip(batch["number"].to_pylist(), batch["task"].to_pylist(), strict=True):
            try:
                result = pickle.loads(task)()
            except KingmakerError as error:
                result = error
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS):
                    raise  # it may pass, so Spark tries the task again
                result = error
            yield pa.record_batch({"number": [number], "result": [pickle.dumps(result)]})
