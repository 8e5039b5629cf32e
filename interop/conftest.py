"""One warehouse for the run, a server for each module and a database for each test."""

import itertools

import pytest
from adbc_driver_flightsql import dbapi

from interop import browser, engines, processes
from interop.pypaimon_tables import Warehouse

DATABASE_NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="module")
def server(warehouse):
    with processes.flightd("--warehouse", warehouse) as server:
        yield server
        assert server.process.poll() is None, "the server stopped"


@pytest.fixture
def database(warehouse):
    name = f"db{next(DATABASE_NUMBERS)}"
    (warehouse / f"{name}.db").mkdir()
    return name


@pytest.fixture
def snapshots(warehouse, database):
    """Counts a table's snapshots on the disk."""
    return lambda name: len(list(warehouse.glob(f"{database}.db/{name}/snapshot/snapshot-*")))


@pytest.fixture
def adbc(server, database):
    with dbapi.connect(server.url, autocommit=True) as connection:
        connection.adbc_current_db_schema = database
        yield engines.Adbc(connection)


@pytest.fixture
def adbc_literals(adbc):
    return engines.AdbcLiterals(adbc.connection)


@pytest.fixture
def pypaimon(warehouse, database):
    return engines.Pypaimon(Warehouse(warehouse, database))


@pytest.fixture(scope="session")
def java_program(warehouse):
    with processes.Java("Paimon", warehouse) as program:
        yield program


@pytest.fixture
def java(java_program, database):
    return engines.JavaPaimon(java_program, database)


@pytest.fixture(scope="module")
def jdbc_program(server):
    with processes.Java("Jdbc", server.jdbc_url) as program:
        yield program


@pytest.fixture
def jdbc(jdbc_program, database):
    jdbc_program.call("execute", sql=f"USE {database}")
    return jdbc_program


@pytest.fixture
def writer(request):
    """The engine whose fixture an indirect parameter names."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def reader(request):
    """Likewise."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as running:
        yield running


@pytest.fixture
def tab(chromium):
    """Opens a server's page. An error in it, a dialog or an outside request fails the test."""
    tabs = []

    def open_tab(origin, path="/", **options):
        tabs.append(browser.Tab(chromium, origin, **options))
        tabs[-1].page.goto(path)
        return tabs[-1].page

    yield open_tab
    for each in tabs:
        each.page.close()
    assert [fault for each in tabs for fault in each.faults] == []
