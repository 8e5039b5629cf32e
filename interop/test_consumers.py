"""Consumers and retained changelogs pass between flightd and Java Paimon, in both directions."""

import shutil

import pytest

from interop import engines, processes

RETENTION = """'flightd.upkeep' = 'false', 'bucket' = '1', 'snapshot.num-retained.min' = '1',
    'snapshot.num-retained.max' = '2', 'changelog.num-retained.max' = '7'"""


@pytest.fixture(scope="module")
def consumers_program(warehouse):
    with processes.Java("Consumers", warehouse) as program:
        yield program


@pytest.fixture
def streaming(consumers_program, database):
    return engines.JavaPaimon(consumers_program, database)


def consume(streaming, name="t"):
    return streaming.call("consume", name, options={"consumer-id": "job"})


def files(table):
    return {str(path.relative_to(table)) for path in table.rglob("*") if path.is_file()}


@pytest.mark.parametrize("producer", ["none", "input"])
@pytest.mark.parametrize("next_snapshot", [2, 9])
def test_expiry_keeps_the_changelogs_that_java_keeps(
    producer, next_snapshot, adbc, java, streaming, warehouse, database
):
    adbc.execute(
        f"""CREATE TABLE t (id INT PRIMARY KEY, v INT) WITH ({RETENTION},
        'changelog-producer' = '{producer}', 'consumer.changelog-only' = 'true')"""
    )
    written = {}
    for n in range(1, 11):
        if n % 4 == 0:
            java.call("compact", "t")
        else:
            java.call("write", "t", rows=[[n % 2, n]], options={"write-only": "true"})
            written[n] = ["+I", [n % 2, n]]
    adbc.execute(f"CALL sys.reset_consumer('t', 'job', {next_snapshot})")
    ours, theirs = (warehouse / f"{database}.db" / name for name in ("t", "twin"))
    shutil.copytree(ours, theirs)

    adbc.execute("CALL sys.expire_snapshots('t')")
    streaming.call("expire", "twin")
    assert f"changelog/changelog-{min(next_snapshot, 4)}" in files(ours)
    assert files(ours) == files(theirs)

    expected = [row for n, row in written.items() if n >= next_snapshot]
    for name in ("t", "twin"):
        adbc.execute(f"CALL sys.remove_orphan_files('{name}', older_than => now())")
        assert consume(streaming, name) == expected

    # Each goes on from what the other left.
    streaming.call("expire", "t")
    adbc.execute("CALL sys.expire_snapshots('twin')")
    assert files(ours) == files(theirs)
    assert sorted(java.read("twin")) == sorted(adbc.rows("SELECT * FROM t")) == [[0, 10], [1, 9]]


def follow(adbc, until, arguments=""):
    """Returns the kinds and rows from the consumer's place up to a snapshot's mark."""
    changes = []
    with adbc.connection.cursor() as cursor:
        cursor.adbc_statement.set_options(**{"adbc.flight.sql.rpc.timeout_seconds.fetch": 60})
        cursor.execute(f"SELECT * FROM paimon_follow('t', consumer => 'job'{arguments})")
        for kind, snapshot, *row in iter(cursor.fetchone, None):
            if kind != "COMMIT":
                changes.append([kind, row])
            elif snapshot == until:
                break
    return changes


def test_each_resumes_from_the_others_consumer(adbc, streaming):
    adbc.execute("CREATE TABLE t (id INT, v INT)")
    adbc.execute("INSERT INTO t VALUES (1, 1)")
    assert follow(adbc, 1) == [["+I", [1, 1]]]
    adbc.execute("INSERT INTO t VALUES (2, 2)")
    assert follow(adbc, 2) == [["+I", [1, 1]], ["+I", [2, 2]]], "reading acknowledges nothing"
    adbc.execute("CALL sys.acknowledge('t', 'job', 1)")
    assert consume(streaming) == [["+I", [2, 2]]]
    adbc.execute("INSERT INTO t VALUES (3, 3)")
    assert follow(adbc, 3) == [["+I", [3, 3]]]
    assert follow(adbc, 2, ", after_snapshot => 1") == [["+I", [2, 2]]]
    assert adbc.rows("SELECT * FROM `t$consumers`") == [["job", 3]]


def test_a_consumer_follows_through_the_changelogs_that_java_kept(adbc, streaming):
    options = f"{RETENTION}, 'bucket-key' = 'id', 'consumer.changelog-only' = 'true'"
    adbc.execute(f"CREATE TABLE t (id INT, v INT) WITH ({options})")
    for n in range(1, 7):
        adbc.execute(f"INSERT INTO t VALUES ({n}, {n})")
    adbc.execute("CALL sys.reset_consumer('t', 'job', 2)")
    streaming.call("expire", "t")
    assert adbc.rows("SELECT min(snapshot_id) FROM `t$snapshots`") == [[5]]
    assert follow(adbc, 6) == [["+I", [n, n]] for n in range(2, 7)]
