"""Policy training on one GPU. It runs with PyTorch, NumPy and pyarrow alone."""

import functools

import torch

from tests.bench.dense_policy import Job, close, on_dense_planes, on_unit_lists, write_random_samples
from tests.bench.harness import WORK, Row, Skip, made


def job(size):
    if not torch.cuda.is_available():
        raise Skip("there is no CUDA device")
    if not (folder := WORK / "random-samples").exists():
        with made(folder) as partial:
            write_random_samples(partial / "samples.parquet", 131_072)
    batch_size = 1024 if size == "small" else 8192
    return Job([str(folder / "samples.parquet")], 200, batch_size, "cuda")


ROWS = [
    Row(
        "Policy training, one GPU",
        "4 or more, and 200,000 samples a second",
        job,
        {
            "Kingmaker": on_unit_lists,
            "Kingmaker in float32": functools.partial(on_unit_lists, precision="float32"),
            "Kingmaker, compiled": functools.partial(on_unit_lists, compiled=True),
            "dense planes": on_dense_planes,
        },
        close,
        "samples",
    )
]
