"""Connects Superset, browses, draws a chart, and checks its numbers against plain Python's."""

import json
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa

from interop import toolchain
from interop.secured import SecuredServer
from interop.superset import app

START, END = datetime(2024, 2, 1), datetime(2024, 12, 1)
CHANNELS = ["web", "O'Hare: 100% \\ shop", "phone"]
CHOSEN = CHANNELS[:2]
COUNTRIES = {"DE": 1, "JP": 2, "US": 3}
METRIC = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "amount"}}
LABEL = "SUM(amount)"


def midnight(t: datetime) -> datetime:
    return datetime(t.year, t.month, t.day)


def every(**width: int) -> Callable[[datetime], datetime]:
    return lambda t: t - (t - midnight(t)) % timedelta(**width)


def monday(t: datetime) -> datetime:
    return midnight(t) - timedelta(t.weekday())


def sunday(t: datetime) -> datetime:
    return midnight(t) - timedelta(t.isoweekday() % 7)


GRAINS: dict[str, Callable[[datetime], datetime]] = {
    **{f"PT{n}S": every(seconds=n) for n in (1, 5, 30)},
    **{f"PT{n}M": every(minutes=n) for n in (1, 5, 10, 15, 30)},
    **{f"PT{n}H": every(hours=n) for n in (1, 6)},
    "P1D": midnight,
    "P1W": monday,
    "1969-12-29T00:00:00Z/P1W": monday,
    "P1W/1970-01-04T00:00:00Z": lambda t: monday(t) + timedelta(6),
    "1969-12-28T00:00:00Z/P1W": sunday,
    "P1W/1970-01-03T00:00:00Z": lambda t: sunday(t) + timedelta(6),
    "P1M": lambda t: datetime(t.year, t.month, 1),
    "P3M": lambda t: datetime(t.year, t.month - (t.month - 1) % 3, 1),
    "P1Y": lambda t: datetime(t.year, 1, 1),
}


def make_orders() -> list[dict[str, Any]]:
    rng = random.Random(1)
    return [
        {
            "Ordered At": datetime(2024, 1, 1) + timedelta(milliseconds=rng.randrange(31 * 10**9)),
            "country": (country := rng.choice(list(COUNTRIES))),
            "group": rng.choice(CHANNELS),
            "amount": rng.randrange(100) * COUNTRIES[country],
        }
        for _ in range(3000)
    ]


ORDERS = make_orders()


def expected(grain: str) -> dict[tuple[float, str], int]:
    sums: Counter[tuple[float, str]] = Counter()
    for order in ORDERS:
        if START <= order["Ordered At"] < END and order["group"] in CHOSEN:
            bucket = GRAINS[grain](order["Ordered At"]).replace(tzinfo=UTC)
            sums[bucket.timestamp() * 1000, order["country"]] += order["amount"]
    return dict(sums)


def check(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise SystemExit(f"{what}: got {got!r:.2000}, wanted {wanted!r:.2000}")
    print(f"ok: {what}", flush=True)


def load(connection: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute("CREATE DATABASE shop")
        cursor.adbc_ingest("orders", pa.Table.from_pylist(ORDERS), db_schema_name="shop")
        cursor.execute("CREATE VIEW shop.large AS SELECT * FROM shop.orders WHERE amount > 200")
        cursor.execute("CREATE TABLE shop.visits AS SELECT 1 AS id")
        cursor.execute("INSERT INTO shop.visits VALUES (2)")


def browse(superset: app.Superset, connection: dict[str, str]) -> tuple[int, int]:
    """Returns the ids of the connection and of a dataset of the orders."""
    tested = superset.api("database/test_connection/", **connection)
    check("connection", tested["message"], "OK")
    database = superset.api("database/", database_name="flightd", **connection)["id"]
    schemas = superset.api(f"database/{database}/schemas/")["result"]
    check("schemas", "shop" in schemas, True)
    tables = superset.api(f"database/{database}/tables/?q=(schema_name:shop)")["result"]
    listed = {table["value"]: table["type"] for table in tables}
    check("tables", listed, {"large": "view", "orders": "table", "visits": "table"})
    dataset = superset.api("dataset/", database=database, schema="shop", table_name="orders")["id"]
    columns = superset.api(f"dataset/{dataset}")["result"]["columns"]
    temporal = {column["column_name"]: column["is_dttm"] for column in columns}
    check("columns", temporal, {name: name == "Ordered At" for name in ORDERS[0]})
    return database, dataset


def draw(superset: app.Superset, dataset: int, screenshot: Path) -> Any:
    """Returns the request that the page made for the chart's data."""
    filters = [("Ordered At", "TEMPORAL_RANGE", f"{START} : {END}"), ("group", "IN", CHOSEN)]
    form = {
        "viz_type": "echarts_timeseries_bar",
        "datasource": f"{dataset}__table",
        "x_axis": "Ordered At",
        "time_grain_sqla": "P1M",
        "metrics": [{**METRIC, "label": LABEL}],
        "groupby": ["country"],
        "row_limit": 10000,
        "adhoc_filters": [
            {"expressionType": "SIMPLE", "clause": "WHERE"}
            | {"subject": column, "operator": operator, "comparator": value}
            for column, operator, value in filters
        ],
    }
    chart = superset.api(
        "chart/",
        slice_name="Monthly sales by country",
        viz_type=form["viz_type"],
        datasource_id=dataset,
        datasource_type="table",
        params=json.dumps(form),
    )["id"]
    page = superset.page
    with page.expect_response("**/api/v1/chart/data*") as answer:
        page.goto(f"/explore/?slice_id={chart}")
    if not answer.value.ok:
        raise SystemExit(f"the chart failed: {answer.value.text()}")
    rows = answer.value.json()["result"][0]["data"]
    drawn = {(row["Ordered At"], country): row[country] for row in rows for country in COUNTRIES}
    check(f"the chart's {len(drawn)} bars", drawn, expected("P1M"))
    page.wait_for_selector(".chart-container canvas")
    page.wait_for_timeout(3000)  # the bars' animation
    page.screenshot(path=screenshot)
    return answer.value.request.post_data_json


def check_grains(superset: app.Superset, request: Any) -> None:
    query = request["queries"][0]
    query["post_processing"] = []
    for grain in GRAINS:
        query["columns"][0]["timeGrain"] = query["extras"]["time_grain_sqla"] = grain
        rows = superset.api("chart/data", **request)["result"][0]["data"]
        sums = {(row["Ordered At"], row["country"]): row[LABEL] for row in rows}
        check(f"time grain {grain}", sums, expected(grain))


def check_sql_lab(superset: app.Superset, database: int) -> None:
    """Superset parses these, adds a LIMIT and writes them out again."""
    for sql, wanted in {
        "SELECT count(*) AS n FROM visits": 2,
        "SELECT count(*) AS n FROM visits VERSION AS OF 1": 1,
        "SELECT count(*) AS n FROM visits /*+ OPTIONS('scan.snapshot-id' = '1') */ v": 1,
        "SELECT max(snapshot_id) AS n FROM visits$snapshots": 2,
        "SELECT length(x'0001') + 7 // 2 AS `n`": 5,
    }.items():
        result = superset.api("sqllab/execute/", database_id=database, schema="shop", sql=sql)
        check(sql, result["data"], [{"n": wanted}])


def main() -> None:
    screenshot = toolchain.WORK / "superset.png"
    with (
        tempfile.TemporaryDirectory() as folder,
        SecuredServer(Path(folder), "--warehouse", Path(folder, "warehouse")) as server,
        app.running(Path(folder, "superset")) as superset,
    ):
        password = server.users.add("analyst", "read:shop.*")
        secure = json.dumps({"connect_args": {"token": server.users.token("analyst")}})
        with server.adbc(username="admin", password=server.admin_password) as connection:
            load(connection)
        form = {
            "sqlalchemy_uri": server.url.replace("grpc+tls://", f"flightd://analyst:{password}@"),
            "server_cert": server.authority.cert.read_text(),
        }
        by_token = form | {
            "sqlalchemy_uri": server.url.replace("grpc+tls:", "flightd:"),
            "masked_encrypted_extra": secure,
        }
        check("token", superset.api("database/test_connection/", **by_token)["message"], "OK")
        database, dataset = browse(superset, form)
        check_grains(superset, draw(superset, dataset, screenshot))
        check_sql_lab(superset, database)
    print(f"the chart is in {screenshot}")


if __name__ == "__main__":
    main()
