"""One run of `kingmaker watch`."""

import glob
import os
import time
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from kingmaker.api.output import Output
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import absolute
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.watch.feed import Feed
from kingmaker.watch.server import serving
from kingmaker.watch.ticker import Ticker, json_lines

PAUSE_S = 0.5  # between looks at the files


def watch(
    paths: Sequence[str],
    *,
    tables: TableConfig,
    model: str | None,
    port: int,
    language: str,
    as_json: bool,
    out: Path | None,
    once: bool,
    until_end: bool,
    hero_list: str | None,
) -> None:
    output = out and Output(out, list(paths), hero_list)
    feed = Feed(paths, model, absolute(out) if out else None, tables, once)
    lines = json_lines if as_json else Ticker(language, hero_list).lines

    def look() -> None:
        updated = False
        for update in feed.updates():
            updated = True
            for line in lines(update):
                print(line, flush=True)
        if output and updated:
            tables = {timeline.match.match_id: timeline.predictions for timeline in feed.timelines.values()}
            output.write_table(pa.concat_tables(tables.values(), promote_options="default"))

    if once:
        look()
        look()  # a faulty file is named only when a second look finds it unchanged
        if not feed.timelines:
            raise KingmakerError(f"there is no usable match in {', '.join(paths[:3])}")
        return
    with serving(feed, port, language, hero_list) as address:
        notice(f"The page is at {address} and the overlay at {address}overlay. Stop with Ctrl-C.")
        for path in paths:
            if "://" not in path and not os.path.exists(absolute(path)) and not glob.glob(absolute(path)):
                notice(f"Waiting for {path}, which does not exist yet")
        while True:
            look()
            if until_end and (last := feed.on_air()) and last.timeline.match.finished:
                return
            time.sleep(PAUSE_S)
