"""The console's chart, plan, running statements and table page, in Chromium."""

import datetime
import itertools
import random
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from adbc_driver_flightsql import dbapi
from playwright.sync_api import expect

from interop import processes
from interop.console_page import ENDLESS, open_table, quoted, run, show


@pytest.fixture(scope="module")
def server(warehouse):
    with processes.flightd("--warehouse", warehouse, "--http", "127.0.0.1:0") as server:
        yield server


@pytest.fixture
def page(tab, server):
    # Times must not move with the browser's zone.
    return tab(server.http_url, timezone_id="America/Los_Angeles")


@pytest.fixture
def sql(adbc):
    def execute(*statements):
        with adbc.connection.cursor() as cursor:
            for statement in statements:
                cursor.executescript(statement)

    return execute


def numbers(locator, attribute):
    texts = locator.evaluate_all("(all, name) => all.map((e) => e.getAttribute(name))", attribute)
    return [float(text.removesuffix("%")) for text in texts]


def chart(page, query, kind):
    run(page, query)
    show(page, "Chart")
    expect(page.get_by_role("img", name=f"A {kind} chart")).to_be_visible()


def test_bars_are_to_scale_and_keep_their_digits(page):
    rows = "('a', 10), ('b', -5), ('c', NULL), (NULL, 20), ('a', 30)"
    chart(page, f"SELECT * FROM (VALUES {rows}) t(name, n)", "bar")
    bars = page.locator(".series rect")
    heights, tops = numbers(bars, "height"), numbers(bars, "y")
    assert [40 * height / heights[0] for height in heights] == pytest.approx([40, 5, 20])
    assert tops[1] == pytest.approx(tops[0] + heights[0])
    expect(page.locator(".plot .across")).to_have_text(["a", "b", "c", "NULL"])
    expect(page.locator(".chart-footer")).to_contain_text("same x are summed. Left out: 1 value")

    chart(page, "SELECT 'big' AS name, 9007199254740993 AS n", "bar")
    bars.hover()
    expect(page.get_by_role("tooltip").locator("dd")).to_have_text(["big", "9007199254740993"])


def test_lines_follow_time_and_break_at_nulls(page):
    query = """SELECT DATE '2024-01-01' + CAST(d AS INT) AS day, city, nullif(d, 50) AS n
        FROM range(200) r(d), (VALUES ('Oslo'), ('Rome')) c(city) ORDER BY d DESC, city"""
    chart(page, query, "line")
    expect(page.locator(".chart-footer .key")).to_have_text(["Oslo", "Rome"])
    months = page.locator(".plot .across")
    expect(months).to_have_text([f"2024-0{month}" for month in range(1, 8)])
    february, march, april = numbers(months, "x")[1:4]
    assert (march - february) / (april - march) == pytest.approx(29 / 31)
    assert page.locator(".curve").first.get_attribute("d").count("M") == 2

    page.get_by_label("Split by").select_option("(nothing)")
    page.get_by_role("button", name="Scatter").click()
    expect(page.locator(".chart-footer .key")).to_have_text(["n"])
    expect(page.locator(".curve")).to_have_count(0)
    assert page.locator(".dots").get_attribute("d").count("M") == 199


def test_a_spike_among_many_points_is_drawn(page):
    query = "SELECT i, CASE i WHEN 54321 THEN 100 ELSE i % 3 END AS n FROM range(100000) r(i)"
    chart(page, query + " ORDER BY i", "line")
    path = page.locator(".curve").get_attribute("d")
    points = [(float(y), float(x)) for x, y in re.findall(r"([\d.]+) ([\d.]+)", path)]
    assert len(points) < 5000
    y, x = min(points)
    page.locator(".plot").hover(position={"x": x, "y": y})
    expect(page.get_by_role("tooltip").locator("dd")).to_have_text(["54321", "100"])


def test_odd_values_make_a_chart_or_a_message(page):
    run(page, "SELECT 'a'")
    show(page, "Chart")
    expect(page.get_by_text("A chart needs a column of numbers.")).to_be_visible()
    run(page, "SELECT CAST('NaN' AS DOUBLE)")
    show(page, "Chart")
    expect(page.get_by_text("There are no values to draw.")).to_be_visible()
    for rows in [
        "(0, 0)",
        "(1, 1.7e308), (2, -1.7e308)",
        "(9007199254740992, 1e-310), (9007199254740994, 0)",
        "(TIMESTAMP '0001-01-01 00:00:00', 1), (TIMESTAMP '9999-12-31 23:59:59.999999', 1)",
    ]:
        chart(page, f"SELECT * FROM (VALUES {rows}) t(x, y)", "line")
        assert page.locator(".dots").get_attribute("d").count("M") >= 1
        assert not re.search("NaN|Infinity|∞", page.locator(".plot").inner_html())


def test_the_plan_shows_where_rows_go(page, sql, database):
    sql("CREATE TABLE t AS SELECT i, i % 7 AS g FROM range(5000) r(i)")
    query = f"SELECT g, count(*) FROM {database}.t WHERE i < 1234 GROUP BY g"
    run(page, f"-- why\nEXPLAIN ANALYZE {query}")
    grouping = page.locator(".plan li", has=page.locator("> .operator", has_text="Aggregate"))
    expect(grouping.locator(".rows b")).to_have_text(["7", "1,234"])
    expect(grouping.locator("li")).to_contain_text("files: 1 kept, 0 pruned")
    shares = page.locator(".plan .time span").all_inner_texts()
    assert sum(int(share[:-1]) for share in shares) == pytest.approx(100, abs=len(shares))

    # A query that was cut short is not run to its end unasked.
    run(page, "SELECT * FROM range(100001)")
    show(page, "Plan")
    expect(page.get_by_text("The plan was not run.")).to_be_visible()
    page.get_by_role("button", name="Run and measure").click()
    expect(page.locator(".rows b").first).to_have_text("100,001")


def test_another_clients_query_is_listed_and_cancelled(page, server):
    page.get_by_role("link", name="Running").click()
    expect(page.get_by_text("Nothing is running.")).to_be_visible()
    with (
        dbapi.connect(server.url, autocommit=True) as connection,
        connection.cursor() as cursor,
        ThreadPoolExecutor() as pool,
    ):
        cursor.executescript("SET 'statement-timeout' = '20 s'")
        outcome = pool.submit(lambda: cursor.execute(ENDLESS).fetchall())
        card = page.locator(".statement", has_text="running")
        expect(card.locator("pre")).to_have_text(ENDLESS)
        card.get_by_role("button", name="Cancel").click()
        assert "cancel" in str(outcome.exception()).lower()
    expect(page.get_by_text("Nothing is running.")).to_be_visible()


TEXTS = ["", "10", "9", "a", "a, b", "a!", "b]", "é", "\uff5e", "\U0001f600"]
DAYS = [datetime.date(1970, 1, 1) + datetime.timedelta(n) for n in (-400, -3, 9, 10, 20000)]
KEYS = {
    "a INT": [(n,) for n in (-100, -9, 2, 10, 99, 100)],
    "a BIGINT": [(2**62 + n,) for n in range(6)],
    "a DOUBLE": [(n,) for n in (-20.5, -2.5, 1e-9, 3.0, 20.0, 1e20)],
    "a DECIMAL(5,2)": [(Decimal(n),) for n in ("-10.50", "-0.25", "3.00", "9.99", "20.00")],
    "a STRING": [(text,) for text in TEXTS],
    "a STRING, b INT": list(itertools.product(TEXTS[3:6], (-1, 9, 10))),
    "a DATE, b STRING": list(itertools.product(DAYS, TEXTS[3:6])),
}


def test_files_overlap_in_the_picture_as_their_keys_do(page, sql, database):
    for number, (columns, keys) in enumerate(KEYS.items()):
        names = ", ".join(column.split()[0] for column in columns.split(", "))
        types = [column.split()[1] for column in columns.split(", ")]
        options = "'bucket' = '1', 'write-only' = 'true'"
        sql(f"CREATE TABLE t{number} ({columns}, PRIMARY KEY ({names})) WITH ({options})")
        ranges = random.Random(number).sample(list(itertools.combinations(sorted(keys), 2)), 6)
        for pair in ranges:
            casts = [map("CAST({} AS {})".format, map(quoted, key), types) for key in pair]
            sql(f"INSERT INTO t{number} VALUES " + ", ".join(f"({', '.join(c)})" for c in casts))

        open_table(page, database, f"t{number}", "files")
        boxes = page.locator(".level rect")
        expect(boxes).to_have_count(len(ranges))
        starts, widths, lanes = (numbers(boxes, name) for name in ("x", "width", "y"))
        for i, j in itertools.permutations(range(len(ranges)), 2):
            is_before = ranges[i][1] < ranges[j][0]
            assert (starts[i] + widths[i] < starts[j] + 1e-9) == is_before, (ranges[i], ranges[j])
            assert (starts[i] < starts[j]) == (ranges[i][0] < ranges[j][0])
            assert lanes[i] != lanes[j] or is_before or ranges[j][1] < ranges[i][0]
        expect(page.locator(".ends span").first).to_have_text(", ".join(map(str, min(ranges)[0])))


def test_a_bucket_of_thousands_of_files(page):
    # Writing these would take too long. File i holds the keys from 10 i to 10 i + 25.
    page.evaluate("""async () => {
        const { bucketPictures } = await import("/console/levels.js");
        document.querySelector("main").replaceChildren(...bucketPictures(
            Array.from({ length: 10000 }, (_, i) => ({
                partition: "{}", bucket: "0", level: "0", record_count: "2",
                file_size_in_bytes: "1", min_key: `[${10 * i}]`, max_key: `[${10 * i + 25}]`,
            })), ["INT"]));
    }""")
    expect(page.locator(".level svg")).to_have_attribute(
        "aria-label", "Level 0: 10,000 files, 3 deep"
    )


def test_a_table_at_each_snapshot(page, sql, database):
    sql(
        "CREATE TABLE t (k INT PRIMARY KEY, v STRING COMMENT 'a word') WITH ('bucket' = '1')",
        "INSERT INTO t VALUES (1, 'first'), (50, 'x')",
        "CALL sys.create_tag('t', '2')",
        "CALL sys.create_branch('t', 'dev', '2')",
        "INSERT INTO t VALUES (1, 'second')",
        "CALL sys.compact('t')",
    )
    open_table(page, database, "t")
    expect(page.get_by_role("row", name="k INT NOT NULL primary")).to_be_visible()
    expect(page.get_by_role("row", name="v STRING a word")).to_be_visible()
    expect(page.get_by_role("row", name="bucket 1")).to_be_visible()
    page.get_by_role("link", name="Files").click()
    expect(page.locator(".level strong")).to_have_text(["L5"])
    page.locator(".level rect").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("First key1Last key50Records2")

    # The tag is named like another snapshot.
    page.get_by_role("link", name="History").click()
    page.get_by_role("row", name="2 APPEND").get_by_role("link", name="Files").click()
    expect(page.get_by_role("img", name="Level 0: 2 files, 2 deep")).to_be_visible()
    page.get_by_role("link", name="Preview").click()
    expect(page.locator(".preview")).to_contain_text("second")
    page.get_by_label("Snapshot").select_option("Tag 2")
    expect(page.locator(".preview")).to_contain_text("first")
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="dev").click()
    expect(page.locator("h1")).to_contain_text("t$branch_dev")
    page.get_by_role("link", name="Files").click()
    expect(page.get_by_role("img", name="Level 0: 1 file, 1 deep")).to_be_visible()
    for version, message in ("99", "99"), ("1') */ --", "neither a snapshot's id"):
        open_table(page, database, "t", "files", version)
        expect(page.get_by_role("alert")).to_contain_text(message)


def test_partitions_views_and_tables_without_snapshots(page, sql, database):
    sql(
        "CREATE TABLE log PARTITIONED BY (p) AS SELECT i % 30 AS p, i FROM range(90) r(i)",
        "INSERT INTO log VALUES (17, 0)",
        "CREATE VIEW v AS SELECT 'seen' AS word",
        "CREATE TABLE plain (a INT) WITH ('type' = 'format-table', 'file.format' = 'csv')",
        "CREATE TABLE unwritten (a INT)",
    )
    open_table(page, database, "log", "files")
    expect(page.get_by_text("31 files, 91 records")).to_be_visible()
    page.get_by_role("button", name="Show more (18 left)").click()
    expect(page.locator(".bucket")).to_have_count(24)
    page.get_by_label("Find partitions").fill("17")
    page.keyboard.press("Enter")
    expect(page.locator(".bucket h3")).to_have_text(["17 · Bucket 0"])
    assert numbers(page.locator(".level rect"), "width") == [75, 25]

    for name, kind in ("plain", "format table"), ("v", "view"):
        open_table(page, database, name, "preview")
        expect(page.locator(".table-page header .badge")).to_have_text(kind)
        expect(page.locator(".table-page nav a")).to_have_text(["Schema", "Preview"])
    expect(page.locator(".preview")).to_contain_text("seen")
    open_table(page, database, "unwritten", "files")
    expect(page.get_by_text("There are no files.")).to_be_visible()
