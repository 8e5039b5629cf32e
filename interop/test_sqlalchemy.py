"""The SQLAlchemy dialect of clients/python: reflection, queries, literals and pandas."""

import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy import orm

from interop import dialect
from interop.secured import SecuredServer

AWKWARD = 'it\'s \\ 100% :name ? "x"'
VALUES = {
    "id": (sa.Integer, 1, "INT"),
    "select": (sa.Boolean, True, "BOOLEAN"),
    'a "b" %': (sa.String, AWKWARD, "STRING"),
    "Weight": (sa.Float, 0.1, "DOUBLE"),
    "price": (sa.Numeric(8, 2), Decimal("12.30"), "DECIMAL(8, 2)"),
    "code": (sa.LargeBinary, b"\x00\xff'", "BYTES"),
    "day": (sa.Date, date(2024, 2, 29), "DATE"),
    "clock": (sa.Time, time(1, 2, 3, 4000), "TIME(3)"),
    "seen": (sa.DateTime, datetime(2024, 2, 29, 1, 2, 3, 456789), "TIMESTAMP(6)"),
    "instant": (
        sa.DateTime(timezone=True),
        datetime(2024, 2, 29, 1, tzinfo=UTC),
        "TIMESTAMP(6) WITH LOCAL TIME ZONE",
    ),
}
ROW = {name: value for name, (_, value, _) in VALUES.items()}


@pytest.fixture(scope="module", autouse=True)
def installed():
    sys.path.append(str(dialect.install()))


@pytest.fixture
def url(server, database):
    return f"{server.url.replace('grpc:', 'flightd:')}/{database}?tls=false"


@pytest.fixture
def connection(url):
    engine = sa.create_engine(url, future=True)
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.fixture
def items(connection):
    columns = [
        sa.Column(name, kind, primary_key=name == "id") for name, (kind, *_) in VALUES.items()
    ]
    table = sa.Table("Order Items", sa.MetaData(), *columns)
    table.metadata.create_all(connection)
    connection.execute(table.insert(), [ROW, dict.fromkeys(ROW) | {"id": 2}])
    return table


def test_values_as_parameters_and_as_literals(connection, items, adbc):
    described = adbc.rows('DESCRIBE "Order Items"')
    assert [row[1] for row in described] == [spelling for *_, spelling in VALUES.values()]
    for name, value in ROW.items():
        query = sa.select(items).where(items.c[name] == sa.literal(value, items.c[name].type))
        assert connection.execute(query).all() == [tuple(ROW.values())], name
        text = str(query.compile(connection, compile_kwargs={"literal_binds": True}))
        assert connection.exec_driver_sql(text).all() == [tuple(ROW.values())], text


def test_reflection(connection, items, database):
    connection.exec_driver_sql(
        """CREATE TABLE other (b TINYINT COMMENT 'small', a VARCHAR(5), n ARRAY<DECIMAL(4, 1)>,
        t TIMESTAMP(9), f FLOAT, PRIMARY KEY (a, b) NOT ENFORCED)"""
    )
    connection.exec_driver_sql("CREATE VIEW v AS SELECT a FROM other")
    connection.exec_driver_sql(f"CREATE DATABASE empty_{database}")
    inspector = sa.inspect(connection)
    assert inspector.default_schema_name == database
    assert database in inspector.get_schema_names()
    assert inspector.get_table_names() == ["Order Items", "other"]
    assert inspector.get_table_names(f"empty_{database}") == []
    assert inspector.get_view_names() == ["v"]
    assert "other" in inspector.get_view_definition("v")
    assert [inspector.has_table(name) for name in ("v", "oth%")] == [True, False]

    def spellings(table):
        return [column.type.compile(connection.dialect) for column in table.c]

    reflected = sa.MetaData()
    reflected.reflect(connection, views=True)
    other = reflected.tables["other"]
    assert spellings(reflected.tables[items.name]) == spellings(items)
    assert spellings(other) == [
        "TINYINT",
        "VARCHAR(5)",
        "ARRAY<DECIMAL(4, 1)>",
        "TIMESTAMP(9)",
        "FLOAT",
    ]
    assert [column.name for column in other.primary_key] == ["a", "b"]
    assert (other.c.b.comment, other.c.b.nullable, other.c.n.nullable) == ("small", False, True)
    with pytest.raises(sa.exc.NoSuchTableError):
        sa.Table("absent", reflected, autoload_with=connection)


def test_queries(connection, items):
    def ids(query):
        return connection.execute(query).scalars().all()

    every, text = sa.select(items.c.id).order_by(items.c.id), items.c['a "b" %']
    assert ids(every.limit(1)) == [1]
    assert ids(every.offset(1)) == [2]
    assert ids(every.where(items.c.id.in_([2, 3]))) == [2]
    assert ids(every.where(items.c.id.in_([]))) == []
    assert ids(every.where(text.contains("0% :", autoescape=True))) == [1]
    assert ids(every.where(text.regexp_match("^IT", flags="i"))) == [1]
    assert ids(every.where(~text.regexp_match("^IT"))) == [1]
    assert ids(sa.select(sa.func.sum(items.c.id) / 2)) == [1.5]


def test_the_orm_counts_what_it_changes(connection, adbc):
    class User(orm.declarative_base()):
        __tablename__ = "users"
        id = sa.Column(sa.Integer, primary_key=True)
        name = sa.Column(sa.String)

    User.metadata.create_all(connection)
    with orm.Session(connection) as session:
        session.add_all([User(id=1, name="a"), User(id=2, name="b")])
        session.flush()
        session.get(User, 1).name = "c"
        session.delete(session.get(User, 2))
        session.flush()
    assert adbc.read("users") == [[1, "c"]]
    assert connection.execute(sa.delete(User)).rowcount == 1
    result = connection.exec_driver_sql("INSERT INTO users VALUES (3, 'd')")
    assert (result.returns_rows, result.rowcount) == (False, 1)
    assert adbc.read("users") == [[3, "d"]]


def test_pandas(connection, snapshots):
    frame = pd.DataFrame(
        {
            "n": [1, 2],
            "x": [0.1, None],
            "s": [AWKWARD, None],
            "t": pd.to_datetime(["2024-02-29", None]),
        }
    )
    for mode in ("fail", "replace", "append"):
        frame.to_sql("frame", connection, if_exists=mode, index=False)
    assert snapshots("frame") == 2
    read = pd.read_sql_table("frame", connection).sort_values("n", ignore_index=True)
    pd.testing.assert_frame_equal(read, frame.loc[[0, 0, 1, 1]].reset_index(drop=True))
    query = sa.text("SELECT count(*) AS c FROM frame WHERE s = :s")
    assert pd.read_sql(query, connection, params={"s": AWKWARD}).c.tolist() == [2]


def test_a_bad_url_names_its_fault(url, database):
    with pytest.raises(sa.exc.ArgumentError, match="'ssl'"):
        sa.create_engine(url + "&ssl=true")
    with pytest.raises(sa.exc.DBAPIError, match='"absent" not found'):
        sa.create_engine(url.replace(f"/{database}", "/absent")).connect()


def test_logins_over_tls(tmp_path, warehouse):
    def select(login="", options="", **arguments):
        address = server.url.removeprefix("grpc+tls://")
        url = f"flightd://{login}{address}?{options}"
        engine = sa.create_engine(url, connect_args=arguments, poolclass=sa.pool.NullPool)
        with engine.connect() as connection:
            return connection.execute(sa.select(1)).scalar()

    with SecuredServer(tmp_path, "--warehouse", warehouse, mutual=True) as server:
        token, pair = server.users.token("admin"), server.authority.issue("nobody")
        server.users.settle()
        certificate = f"tls_cert={pair.cert}&tls_key={pair.key}"
        options = f"{certificate}&tls_ca={server.authority.cert}"
        assert select(f"admin:{server.admin_password}@", options) == 1
        assert select(options=options, token=token) == 1
        with pytest.raises(sa.exc.DBAPIError, match="UNAUTHENTICATED"):
            select("admin:wrong@", options)
        with pytest.raises(sa.exc.DBAPIError, match="unknown authority"):
            select(options=certificate, token=token)
