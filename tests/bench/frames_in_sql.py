"""The fixed frame columns and their running statistics, the usual way: in Spark SQL and in DuckDB.

Each engine reads only the fields it needs, with an explicit schema, into `games`, `gold` and `events`. One query, the
same for both, then makes the frames with window functions.
"""

LEADS = ("gold", "kills", "towers")
COLUMNS = [
    *(f"{side}_{name}" for name in LEADS for side in ("blue", "red")),
    *(f"{name}_lead{statistic}" for name in LEADS for statistic in ("", "_max", "_min", "_mean", "_change")),
]

_RIOT_MATCH = {
    "gameId": "bigint",
    "gameDuration": "int",
    "teams": [{"teamId": "int", "win": "string"}],
}
_RIOT_TIMELINE = {
    "frames": [
        {
            "timestamp": "int",
            "participantFrames": {str(n): {"participantId": "int", "totalGold": "int"} for n in range(1, 11)},
            "events": [
                {
                    "type": "string",
                    "timestamp": "int",
                    "killerId": "int",
                    "victimId": "int",
                    "teamId": "int",
                    "buildingType": "string",
                }
            ],
        }
    ]
}
_OPENDOTA = {
    "match_id": "bigint",
    "duration": "int",
    "radiant_win": "boolean",
    "objectives": [{"time": "int", "type": "string", "key": "string"}],
    "players": [
        {"player_slot": "int", "times": ["int"], "gold_t": ["bigint"], "kills_log": [{"time": "int", "key": "string"}]}
    ],
}


def _riot_gold(blue):
    states = [f"f.participantFrames.`{n}`" for n in range(1, 11)]
    return " + ".join(f"if(({each}.participantId <= 5) = {blue}, {each}.totalGold, 0)" for each in states)


def _query(explode, grid):
    """`explode(list, name)` and `grid` are all that the two dialects spell differently."""
    statistics = ", ".join(
        f"{name}_lead, max({name}_lead) over w {name}_lead_max, min({name}_lead) over w {name}_lead_min, "
        f"avg({name}_lead) over w {name}_lead_mean, {name}_lead - coalesce(lag({name}_lead) over o, {name}_lead) "
        f"{name}_lead_change"
        for name in LEADS
    )
    return f"""
    with riot_frames as (select match_id, last_ms, {explode}(frames) f from timelines),
    riot_events as (select match_id, {explode}(f.events) e from riot_frames),
    dota_players as (select cast(match_id as string) match_id, {explode}(players) p from dota),
    dota_objectives as (select cast(match_id as string) match_id, {explode}(objectives) o from dota),
    dota_kills as (select match_id, p.player_slot < 128 blue, {explode}(p.kills_log) k from dota_players),
    games as (
        select 'lol' game, cast(gameId as string) match_id, gameDuration end_s, t.win = 'Win' blue_wins
        from (select gameId, gameDuration, {explode}(teams) t from riot) where t.teamId = 100
        union all
        select 'dota2', cast(match_id as string), coalesce(fallen, duration), radiant_win from dota
        left join (select match_id id, min(o.time) fallen from dota_objectives where o.key like '%fort' group by 1)
        on id = cast(match_id as string)),
    gold as (
        select match_id, cast(ceil((f.timestamp - 2000) / 30000) as int) frame,
            {_riot_gold("true")} blue, {_riot_gold("false")} red
        from riot_frames where f.timestamp < last_ms
        union all
        select match_id, cast(t / 30 as int), sum(if(blue, g, 0)), sum(if(blue, 0, g)) from dota_gold group by 1, 2),
    events as (
        select match_id, e.timestamp / 1000 t, e.type = 'CHAMPION_KILL' is_kill,
            if(e.type = 'CHAMPION_KILL', e.victimId > 5, e.teamId = 200) blue
        from riot_events where (e.type = 'CHAMPION_KILL' and e.killerId > 0) or e.buildingType = 'TOWER_BUILDING'
        union all select match_id, k.time, true, blue from dota_kills where k.key like 'npc_dota_hero%'
        union all select match_id, o.time, false, o.key like '%badguys%' from dota_objectives
        where o.type = 'building_kill' and o.key like '%tower%'),
    counts as (
        select match_id, greatest(cast(ceil(t / 30) as int), 0) frame,
            count_if(is_kill and blue) bk, count_if(is_kill and not blue) rk,
            count_if(not is_kill and blue) bt, count_if(not is_kill and not blue) rt
        from events group by 1, 2),
    grid as (select game, match_id, blue_wins, {grid} frame from games where end_s >= 300),
    totals as (
        select game, match_id, frame, blue_wins, max(blue) over w blue_gold, max(red) over w red_gold,
            sum(coalesce(bk, 0)) over w blue_kills, sum(coalesce(rk, 0)) over w red_kills,
            sum(coalesce(bt, 0)) over w blue_towers, sum(coalesce(rt, 0)) over w red_towers
        from grid left join gold using (match_id, frame) left join counts using (match_id, frame)
        window w as (partition by match_id order by frame rows unbounded preceding)),
    leads as (select *, {", ".join(f"blue_{name} - red_{name} {name}_lead" for name in LEADS)} from totals)
    select game, match_id, 30 * frame t_s, blue_wins, {", ".join(COLUMNS[:6])}, {statistics} from leads
    window w as (partition by match_id order by frame rows unbounded preceding),
        o as (partition by match_id order by frame)
    """


def _type(shape, struct, array):
    if isinstance(shape, dict):
        return struct.format(", ".join(f"`{name}` {_type(each, struct, array)}" for name, each in shape.items()))
    return array.format(_type(shape[0], struct, array)) if isinstance(shape, list) else shape


def spark_frames(session, riot, dota, out):
    from pyspark.sql import functions as sql

    def read(folder, shape):
        schema = ", ".join(f"{name} {_type(each, 'struct<{}>', 'array<{}>')}" for name, each in shape.items())
        return session.read.json(str(folder), schema, multiLine=True)

    read(riot, _RIOT_MATCH).createOrReplaceTempView("riot")
    timelines = read(riot / "timeline", _RIOT_TIMELINE).select(
        sql.regexp_extract("_metadata.file_name", r"\d+", 0).alias("match_id"),
        sql.expr("array_max(frames.timestamp)").alias("last_ms"),
        "frames",
    )
    # Each is used more than once, and would otherwise be parsed each time.
    timelines.cache().createOrReplaceTempView("timelines")
    read(dota, _OPENDOTA).cache().createOrReplaceTempView("dota")
    session.sql(
        """select match_id, blue, z.times t, z.gold_t g from (
        select cast(match_id as string) match_id, p.player_slot < 128 blue, explode(arrays_zip(p.times, p.gold_t)) z
        from (select match_id, explode(players) p from dota))"""
    ).createOrReplaceTempView("dota_gold")
    session.sql(_query("explode", "explode(sequence(0, (end_s - 1) div 30))")).write.parquet(str(out), "overwrite")
    session.catalog.clearCache()


def duckdb_frames(riot, dota, out):
    import duckdb

    def read(folder, shape):
        columns = {name: _type(each, "struct({})", "{}[]").replace("`", '"') for name, each in shape.items()}
        return f"read_json('{folder}/*.json', columns = {columns}, format = 'unstructured', filename = true)"

    database = duckdb.connect()
    database.execute(f"""
        set enable_progress_bar = false;
        create view riot as from {read(riot, _RIOT_MATCH)};
        create table timelines as select parse_filename(filename, true) match_id, frames[-1].timestamp last_ms, frames
            from {read(riot / "timeline", _RIOT_TIMELINE)};
        create table dota as from {read(dota, _OPENDOTA)};
        create view dota_gold as select cast(match_id as string) match_id, p.player_slot < 128 blue,
            unnest(p.times) t, unnest(p.gold_t) g from (select match_id, unnest(players) p from dota)""")
    query = _query("unnest", "unnest(range((end_s + 29) // 30))").replace("`", '"')
    database.execute(f"copy ({query}) to '{out}' (format parquet)")
