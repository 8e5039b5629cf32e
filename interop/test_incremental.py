"""Incremental reads, $audit_log and $binlog give what Java Paimon gives for tables it changed."""

import random
import secrets

import pytest
from adbc_driver_flightsql import dbapi

from interop import engines, processes, spelling
from interop.test_endpoints import partitions, read
from interop.test_history import KEY, row, table, versions  # noqa: F401

BETWEEN, MODE = "incremental-between", "incremental-between-scan-mode"
TIMES, AUTO_TAG = "incremental-between-timestamp", "incremental-to-auto-tag"
SUM = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
PARTIAL = {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"}
EVOLVING = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
DESIGNS = {
    "none": {"table-read.sequence-number.enabled": "true"},
    "input": {"changelog-producer": "input", "file.format": "orc"},
    "lookup": {"changelog-producer": "lookup"},
    "full-compaction": {"changelog-producer": "full-compaction", "file.format": "avro"},
    "deletion vectors": {"changelog-producer": "lookup", "deletion-vectors.enabled": "true"},
    "aggregation": {**SUM, "changelog-producer": "lookup"},
    "partial-update": PARTIAL,
    "first-row": {
        "merge-engine": "first-row",
        "changelog-producer": "lookup",
        "ignore-delete": "true",
    },
    "append": None,
}


@pytest.fixture
def t(table):  # noqa: F811
    return table


def hint(options):
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"/*+ OPTIONS({pairs}) */"


def fill(t, options):
    """Makes upserts and deletes around a compaction and a change of schema, and tags each."""
    t.create(
        {"bucket": "2", **(options or {})} if options is not None else {}, KEY if options else ()
    )
    rng, extra, ids = random.Random(9), [], []
    for step in range(5):
        if step == 2:
            t.alter("addColumn", fieldNames=["extra"], dataType="INT")
            t.alter("updateColumnType", fieldNames=["n"], newDataType="BIGINT")
            extra = [7]
        if step == 3 and options:
            t.java.call("compact", "t")
        rows = [
            row(rng.randrange(8), rng.randint(1, 2), rng.choice(["a", None]), rng.randrange(3))
            + extra
            for _ in range(10)
        ]
        kinds = [rng.choice(["+I", "+I", "+U", "-D"]) if options and step else "+I" for _ in rows]
        t.write(*rows, kinds=kinds, compacts=(options or {}).get("changelog-producer") == "lookup")
        ids.append(t.adbc.rows("SELECT max(snapshot_id) FROM `t$snapshots`")[0][0])
        t.do("tag", tag=f"2024-01-0{step + 1}", snapshot=ids[-1])
    return ids


def check(t, options, specials=1, is_diff=False):
    """Compares all three forms. Java's reader leaves it to the engine to drop retractions."""
    log = t.check("$audit_log", options)
    if is_diff:  # on which Java's $binlog fails
        wrapped = [r[:specials] + [[value] for value in r[specials:]] for r in log]
        spelling.assert_same_rows(t.rows("$binlog", hint(options)), wrapped)
        t.check("", options)
    else:
        t.check("$binlog", options)
    adds = [r[specials:] for r in log if r[0] in ("+I", "+U")]
    spelling.assert_same_rows(t.rows("", hint(options)), adds)
    return log


@pytest.mark.parametrize("design", DESIGNS)
def test_as_java(t, design):
    ids = fill(t, DESIGNS[design])
    specials = 2 if design == "none" else 1
    whole = {BETWEEN: f"0,{ids[-1]}"}
    tags = {BETWEEN: "2024-01-02,2024-01-05"}
    for options in [
        whole,
        {BETWEEN: f"1,{ids[-2]}", MODE: "delta"},
        {BETWEEN: f"{ids[1]},{ids[-1]}", MODE: "changelog"},
        {**tags, "incremental-between-tag-to-snapshot": "true"},
    ]:
        check(t, options, specials)
    for options in [{BETWEEN: f"{ids[0]},{ids[2]}", MODE: "diff"}, {AUTO_TAG: "2024-01-04"}, tags]:
        check(t, options, specials, is_diff=True)
    t.rows()  # what this caches must not hide deleted keys
    t.check("$audit_log")
    t.check("$binlog")
    t.check("$audit_log", {"scan.tag-name": "2024-01-02"})

    for options in [whole, tags, {"scan.mode": "latest"}]:
        log, source = t.check("$audit_log", options), f"`t$audit_log` {hint(options)}"
        assert log
        for where, passes in {
            "true": lambda r: True,
            "rowkind = '-D' OR n = 2": lambda r: r[0] == "-D" or r[specials + 3] == 2,
            "id = 3 AND day = '2024-01-02'": lambda r: r[specials:][:2] == [3, "2024-01-02"],
            "n = 1": lambda r: r[specials + 3] == 1,
        }.items():
            expected = [r for r in log if passes(r)]
            got = t.adbc.rows(f"SELECT name, rowkind FROM {source} WHERE {where}")
            spelling.assert_same_rows(got, [[r[specials + 2], r[0]] for r in expected])
            assert t.adbc.rows(f"SELECT count(*) FROM {source} WHERE {where}") == [[len(expected)]]


def test_times_branches_and_functions(t):
    fill(t, {"changelog-producer": "input"})
    times = [
        r[0] for r in t.adbc.rows("SELECT epoch_ms(commit_time) FROM `t$snapshots` ORDER BY 1")
    ]
    for start, end in [
        (0, times[2]),
        (times[0], times[3] + 1),
        (times[1], 2**42),
        (1, 2),
        (2**42, 2**43),
    ]:
        for mode in ["auto", "diff"]:
            t.check("$audit_log", {TIMES: f"{start},{end}", MODE: mode})
    assert t.check("$audit_log", {TIMES: "2020-01-01 00:00:00,2100-01-01 00:00:00"})
    for tag in ["2024-01-01", "2024-01-09"]:
        assert t.check("", {AUTO_TAG: tag}) == []

    t.do("branch", branch="dev", tag="2024-01-03")
    t.write([*row(1), 1], [*row(2), 1], suffix="$branch_dev", kinds=["-D", "+I"])
    assert len(t.check("$branch_dev$audit_log", {BETWEEN: "3,4"})) == 2

    for call, options in {
        "query('t$audit_log', 1, 3)": {BETWEEN: "1,3"},
        "query('t$audit_log', '2024-01-01', '2024-01-04')": {BETWEEN: "2024-01-01,2024-01-04"},
        f"between_timestamp('t$audit_log', 0, {times[1]})": {TIMES: f"0,{times[1]}"},
        "to_auto_tag('t$audit_log', '2024-01-03')": {AUTO_TAG: "2024-01-03"},
    }.items():
        expected = t.java.call("read", "t$audit_log", options=options)
        spelling.assert_same_rows(t.adbc.rows(f"SELECT * FROM paimon_incremental_{call}"), expected)
    got = t.adbc.rows("SELECT * FROM paimon_incremental_query('t$audit_log', ?, ?)", 1, 3)
    spelling.assert_same_rows(got, t.java.call("read", "t$audit_log", options={BETWEEN: "1,3"}))


def test_updates_across_batches_and_endpoints(t, warehouse, tmp_path):
    """Any server reads a ticket's part as it was planned, and no pair of rows is torn."""
    count = 9000
    t.create({"bucket": "1", "changelog-producer": "lookup"}, KEY)
    t.write(*(row(i, day) for day in (1, 2) for i in range(1, count)), compacts=True)
    t.write(*(row(i, day, n=1) for day in (1, 2) for i in range(count)), compacts=True)
    sql = f"SELECT rowkind, id, n FROM `t$binlog` {hint({TIMES: f'0,{2**42}'})}"
    expected = 2 * [
        ["+I", [0], [1]],
        *(["+I", [i], [0]] for i in range(1, count)),
        *(["+U", [i, i], [0, 1]] for i in range(1, count)),
    ]
    key = tmp_path / "ticket.key"
    key.write_text(secrets.token_hex(32))
    flags = ["--warehouse", warehouse, "--ticket-key-file", key]
    database = t.adbc.rows("SELECT current_database()")[0][0]
    with (
        processes.flightd(*flags) as one,
        processes.flightd(*flags) as other,
        dbapi.connect(one.url, autocommit=True) as planning,
        dbapi.connect(other.url, autocommit=True) as reading,
    ):
        engines.Adbc(planning).execute(f"USE {database}")
        engines.Adbc(planning).execute("SET endpoints = 3")
        parts = partitions(planning, sql)
        t.write(row(1, n=2), compacts=True)
        got = [list(r.values()) for part in parts for r in read(reading, part).to_pylist()]
    assert len(parts) == 3
    spelling.assert_same_rows(got, expected)


@pytest.mark.parametrize("options", [{"row-tracking.enabled": "true"}, EVOLVING])
def test_tracked_rows(t, options):
    t.create(options)
    for i in range(3):
        t.write(row(i), row(i, 2))
    assert len(t.check("$row_tracking", {BETWEEN: "1,3"})) == 4
    assert len(t.check("$audit_log", {BETWEEN: "1,2"})) == 2


def test_overwrites_and_rescaling(t):
    t.create({"bucket": "1"}, KEY)
    t.write(row(1), row(2), row(3))
    t.adbc.execute("INSERT OVERWRITE t SELECT id, day, name, id % 2 FROM t WHERE id > 1")
    t.write(row(4))
    for mode, count in ("delta", 1), ("diff", 3):
        assert len(t.check("$audit_log", {BETWEEN: "1,3", MODE: mode})) == count
    t.alter("setOption", key="bucket", value="2")
    t.adbc.execute("INSERT OVERWRITE t SELECT * FROM t")
    across = {BETWEEN: "1,4", MODE: "diff"}
    with pytest.raises(processes.JavaError, match="bucket number"):
        t.java.call("read", "t", options=across)
    t.refuses("from 1 to 2 buckets", f"SELECT * FROM t {hint(across)}")
