"""Servers that are killed, raced and starved of disk. STRESS=full runs them at full length."""

import concurrent.futures
import contextlib
import dataclasses
import itertools
import os
import random
import resource
import subprocess
import sys
import time

import pyarrow as pa
import pytest
from pyarrow import flight

from interop import engines, processes, spelling, toolchain
from interop.pypaimon_tables import Warehouse

FULL = os.environ.get("STRESS") == "full"
KILLS, INCREMENTS, RACE_SECONDS = (500, 50, 30) if FULL else (12, 4, 2)
CALL = flight.FlightCallOptions(timeout=120)
VECTORS = "'deletion-vectors.enabled' = 'true'"
# Short histories keep expiry busy.
EXPIRING = """'flightd.upkeep' = 'true',
    'snapshot.num-retained.min' = '3', 'snapshot.num-retained.max' = '10'"""


def sql(client, text):
    info = client.get_flight_info(flight.FlightDescriptor.for_command(text), CALL)
    return client.do_get(info.endpoints[0].ticket, CALL).read_all()


def rows(client, text):
    return spelling.rows(sql(client, text))


@contextlib.contextmanager
def serving(warehouse):
    with (
        processes.flightd("--warehouse", warehouse) as server,
        flight.connect(server.url) as client,
    ):
        yield server, client


@contextlib.contextmanager
def java_on(warehouse):
    with processes.Java("Paimon", warehouse) as program:
        yield engines.JavaPaimon(program, "default")


@dataclasses.dataclass
class Ledger:
    """A table to which each statement adds rows that carry its number."""

    name: str
    definition: str
    sizes: dict[int, int] = dataclasses.field(default_factory=dict)
    # Statements that were acknowledged, or whose rows were seen.
    owed: set[int] = dataclasses.field(default_factory=set)
    numbers: itertools.count = dataclasses.field(default_factory=itertools.count)

    def create(self, client):
        sql(client, f"CREATE TABLE {self.name} (statement INT, part INT, p INT{self.definition}")

    def write(self, client):
        number = next(self.numbers)
        size = self.sizes[number] = 2000 if number % 97 == 0 else 1 + number % 9
        source = f"SELECT {number}, i, i % 3 FROM range({size}) AS r (i)"
        sql(client, f"INSERT INTO {self.name} {source}")
        self.owed.add(number)

    def check(self, client):
        query = f"SELECT statement, count(*), sum(part) FROM {self.name} GROUP BY 1"
        found = list(zip(*sql(client, query).to_pydict().values(), strict=True))
        for number, count, total in found:
            size = self.sizes[number]
            assert (count, total) == (size, size * (size - 1) // 2), (
                f"{self.name}: partial {number}"
            )
        seen = {number for number, *_ in found}
        assert not self.owed - seen, f"{self.name}: lost statements"
        self.owed = seen


@dataclasses.dataclass
class Counters:
    """A table all of whose rows each statement raises by one."""

    name: str
    definition: str
    acknowledged: int = 0
    tried: int = 0

    def create(self, client):
        sql(client, f"CREATE TABLE {self.name} (id INT, n INT{self.definition}")
        sql(client, f"INSERT INTO {self.name} SELECT i, 0 FROM range(8) AS r (i)")

    def write(self, client):
        self.tried += 1
        sql(client, f"UPDATE {self.name} SET n = n + 1")
        self.acknowledged += 1

    def check(self, client):
        [[n, count]] = rows(client, f"SELECT n, count(*) FROM {self.name} GROUP BY n")
        assert count == 8, self.name
        assert self.acknowledged <= n <= self.tried, self.name
        self.acknowledged = n


def write_until_killed(table, client, deadline):
    with contextlib.suppress(flight.FlightUnavailableError):
        while time.monotonic() < deadline:
            table.write(client)


def test_kills_lose_nothing_and_show_no_part(tmp_path):
    key = ", PRIMARY KEY (statement, part) NOT ENFORCED)"
    ledgers = [
        Ledger("appended", f") PARTITIONED BY (p) WITH ({EXPIRING})"),
        Ledger("keyed", f"{key} WITH ('bucket' = '2', {EXPIRING})"),
        Ledger(
            "vectored",
            f"{key} WITH ('dynamic-bucket.target-row-num' = '9000', {VECTORS}, {EXPIRING})",
        ),
    ]
    counters = [
        Counters(
            "key_counts", f", PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '2', {EXPIRING})"
        ),
        Counters("append_counts", f") WITH ({VECTORS}, {EXPIRING})"),
    ]
    tables, writers, delays = ledgers + counters, ledgers * 2 + counters, random.Random(1)
    with serving(tmp_path) as (_, client):
        for table in tables:
            table.create(client)
    with concurrent.futures.ThreadPoolExecutor(len(writers)) as pool:
        for _ in range(KILLS):
            with serving(tmp_path) as (server, client):
                for table in tables:
                    table.check(client)
                deadline = time.monotonic() + 10
                tasks = [pool.submit(write_until_killed, w, client, deadline) for w in writers]
                time.sleep(delays.uniform(0.005, 0.25))
                assert server.process.poll() is None, "the server stopped by itself"
                server.process.kill()
                for task in tasks:
                    task.result()
    with serving(tmp_path) as (_, client), java_on(tmp_path) as java:
        for table in tables:
            table.write(client)
            table.check(client)
            assert sorted(java.read(table.name)) == sorted(
                rows(client, f"SELECT * FROM {table.name}")
            )
            # Upkeep has compacted and expired along the way.
            [[first, last]] = rows(
                client, f'SELECT min(snapshot_id), max(snapshot_id) FROM "{table.name}$snapshots"'
            )
            assert first > 1 or not FULL
            print(f"{table.name}: snapshots {first} to {last}")
    statements = sum(len(t.owed) for t in ledgers) + sum(t.acknowledged for t in counters)
    print(f"{KILLS} kills, {statements} statements committed")


@pytest.mark.parametrize(
    "definition",
    [
        ", PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '2')",
        f", PRIMARY KEY (id) NOT ENFORCED) WITH ({VECTORS})",
        ")",
    ],
    ids=["key", "dynamic-vectors", "append"],
)
def test_two_servers_lose_no_update(tmp_path, definition):
    def increment(server):
        with flight.connect(server.url) as client:
            for _ in range(INCREMENTS):
                sql(client, "UPDATE t SET n = n + 1 WHERE id = 1")

    with serving(tmp_path) as (one, client), serving(tmp_path) as (other, _):
        sql(client, f"CREATE TABLE t (id INT, n INT{definition}")
        sql(client, "INSERT INTO t VALUES (1, 0), (2, 0)")
        with concurrent.futures.ThreadPoolExecutor(16) as pool:
            list(pool.map(increment, [one, other] * 8))
        assert rows(client, "SELECT * FROM t ORDER BY id") == [[1, 16 * INCREMENTS], [2, 0]]


@pytest.mark.parametrize(
    "definition",
    [")", ", PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '2')"],
    ids=["append", "key"],
)
def test_racing_pypaimon_never_corrupts(tmp_path, definition):
    """pypaimon can rename its snapshot over another's, so losses are reported, not refused."""
    with serving(tmp_path) as (_, client), contextlib.ExitStack() as stack:
        sql(client, f"CREATE TABLE t (id BIGINT NOT NULL, writer STRING{definition}")
        racers = []
        for first in range(10**9, 5 * 10**9, 10**9):
            command = [
                sys.executable,
                "-m",
                "interop.racer",
                tmp_path,
                "t",
                f"{first}",
                f"{RACE_SECONDS}",
            ]
            racer = subprocess.Popen(command, stdout=subprocess.PIPE, cwd=toolchain.ROOT)
            racers.append(stack.enter_context(racer))
        assert all(racer.stdout.readline() for racer in racers)
        ours, number, deadline = set(), 0, time.monotonic() + RACE_SECONDS + 60
        while time.monotonic() < deadline and any(racer.poll() is None for racer in racers):
            number += 1
            with contextlib.suppress(flight.FlightInternalError):  # a conflict
                sql(client, f"INSERT INTO t VALUES ({number}, 'flightd')")
                ours.add(number)
            time.sleep(0.02)  # leaves pypaimon, which is slower, a chance
        theirs = {int(line) for racer in racers for line in racer.stdout}
        assert [racer.wait() for racer in racers] == [0] * 4
        time.sleep(2)  # for a replaced commit to be noticed and made again
        found = sorted(rows(client, "SELECT * FROM t"))
    ids = {row[0] for row in found}
    assert len(ids) == len(found), "a row is there twice"
    assert ids & ours
    assert ids & theirs
    assert sorted(spelling.rows(Warehouse(tmp_path, "default").read("t"))) == found
    print(f"lost {len(ours - ids)} of flightd's {len(ours)} acknowledged rows", end=", ")
    print(f"{len(theirs - ids)} of pypaimon's {len(theirs)}")


def noise(first, count):
    return f"SELECT i, md5(i::STRING) FROM range({first}, {first + count}) AS r (i)"


@contextlib.contextmanager
def small_disk(folder):
    """Yields a client, and what makes room. A tmpfs needs a user namespace, which not all allow."""
    mount = 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"'
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
    if subprocess.run(["env", *mounted, "true"], check=False).returncode == 0:
        serve = [toolchain.flightd(), "serve", "--listen", "127.0.0.1:0", "--warehouse", folder]
        with processes.Server(*mounted, *serve) as server, flight.connect(server.url) as client:
            sql(client, "CREATE TABLE ballast (id BIGINT, text STRING)")
            sql(client, f"INSERT INTO ballast {noise(0, 60_000)}")
            yield client, lambda: sql(client, "DROP TABLE ballast")
        return
    with serving(folder) as (server, client):
        limit = (server.process.pid, resource.RLIMIT_FSIZE)
        before = resource.prlimit(*limit, (100_000, resource.RLIM_INFINITY))
        yield client, lambda: resource.prlimit(*limit, before)


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id) NOT ENFORCED"], ids=["append", "key"])
def test_a_full_disk_leaves_the_table_readable(tmp_path, key):
    def insert(count):
        sql(client, f"INSERT INTO t {noise(total, count)}")
        return count

    with small_disk(tmp_path) as (client, make_room):
        sql(client, f"CREATE TABLE t (id BIGINT, text STRING{key})")
        total, failures = 0, 0
        # Smaller and smaller statements meet the end of the disk in each kind of file.
        for count in [200_000, *[3000] * 20, *[100] * 20, *[1] * 20]:
            try:
                total += insert(count)
            except (pa.ArrowException, flight.FlightError) as error:
                if "no space left" not in str(error) and "file too large" not in str(error):
                    raise
                failures += 1
            whole = "SELECT count(*), count(DISTINCT id) FROM t WHERE text = md5(id::STRING)"
            assert rows(client, whole) == [[total, total]]
        assert failures
        make_room()
        total += insert(3000)
        assert rows(client, whole) == [[total, total]]


HOSTILE = ["..", ".", "../../../out", "x/../../../../out", "/out", "..\\..\\out", "%2E%2E%2Fout"]
HOSTILE += ["a=b/c=d", "../snapshot", "file:///out", "~", "a\nb", "a\0b", "x" * 300]


@pytest.mark.parametrize("where", ["value", "column", "default-name", "table", "database", "tag"])
def test_hostile_names_stay_inside(tmp_path, where):
    warehouse = tmp_path / "a/b/c/warehouse"
    warehouse.mkdir(parents=True)
    taken = 0
    with serving(warehouse) as (_, client):
        for number, text in enumerate(HOSTILE):
            table, column, value, option, then = f"t{number}", "p", "'v'", "", []
            name, string = f'"{text}"', f"'{text}'"
            match where:
                case "value":
                    value = string
                case "column":
                    column = name
                case "default-name":
                    value, option = "NULL", f"WITH ('partition.default-name' = {string})"
                case "table":
                    table = name
                case "database":
                    table = f"{name}.t"
                case "tag":
                    then = [
                        f"CALL sys.create_{kind}('default.{table}', {string})"
                        for kind in ("tag", "branch")
                    ]
            before = set(tmp_path.rglob("*"))
            for statement in [
                *[f"CREATE DATABASE {name}"] * (where == "database"),
                f"CREATE TABLE {table} (id INT, {column} STRING)"
                f" PARTITIONED BY ({column}) {option}",
                f"INSERT INTO {table} VALUES (1, {value})",
                *then,
            ]:
                with contextlib.suppress(pa.ArrowException):  # a refusal
                    sql(client, statement)
                    if statement.startswith("INSERT"):
                        taken += 1
                        check = f"SELECT id, {column} IS NOT DISTINCT FROM {value} FROM {table}"
                        assert rows(client, check) == [[1, True]]
            files = [path for path in set(tmp_path.rglob("*")) - before if path.is_file()]
            homes = {path.relative_to(warehouse).parts[:2] for path in files}
            assert len(homes) <= 1, (text, homes)
            assert all((warehouse.joinpath(*home) / "schema/schema-0").is_file() for home in homes)
    assert taken
