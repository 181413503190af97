"""All that is used of PySpark beyond its public interface. pyproject.toml pins its minor version."""

import os
from typing import Any


def submitted_settings() -> dict[str, str]:
    """Empty unless `spark-submit` started this process."""
    from pyspark import SparkConf, SparkContext

    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        return {}
    SparkContext._ensure_initialized()
    return dict(SparkConf().getAll())


def set_executor_python(session: Any, python: str) -> None:
    session.sparkContext.pythonExec = python
