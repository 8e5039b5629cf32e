"""pyarrow.flight, which has no Flight SQL layer, reads by SQL text and by path."""

import pyarrow as pa
import pytest
from pyarrow import flight

from interop import model, spelling

KEYED = model.keyed()


@pytest.fixture
def client(server):
    with flight.connect(server.url) as client:
        yield client


def read(client, descriptor):
    info = client.get_flight_info(descriptor)
    assert not any(endpoint.locations for endpoint in info.endpoints)
    table = pa.concat_tables(client.do_get(e.ticket).read_all() for e in info.endpoints)
    assert table.schema.equals(info.schema, check_metadata=True)
    table.validate(full=True)
    return spelling.rows(table)


def command(sql):
    return flight.FlightDescriptor.for_command(sql)


def test_path_and_command(client, pypaimon, database):
    pypaimon.fill(KEYED)
    path = flight.FlightDescriptor.for_path(database, "keyed")
    assert client.get_schema(path).schema.names == KEYED.schema.names
    spelling.assert_same_rows(read(client, path), KEYED.rows())
    rows = read(client, command(f"SELECT * FROM {database}.keyed WHERE id < 0"))
    spelling.assert_same_rows(rows, [row for row in KEYED.rows() if row[0] < 0])


def test_list_flights(client, adbc, database):
    adbc.execute("CREATE TABLE orders (id INT NOT NULL, price DECIMAL(6, 2))")
    adbc.execute("INSERT INTO orders VALUES (1, 2.5)")
    adbc.execute("CREATE VIEW ids AS SELECT id FROM orders")

    def paths(criteria):
        listed = client.list_flights(criteria.encode())
        return [b".".join(info.descriptor.path).decode() for info in listed]

    assert paths(database) == [f"{database}.ids", f"{database}.orders"]
    assert set(paths(database)) <= set(paths(""))
    [info] = client.list_flights(f"{database}.ord%".encode())
    table = client.do_get(info.endpoints[0].ticket).read_all()
    assert table.schema == info.schema == client.get_schema(info.descriptor).schema
    assert spelling.rows(table) == read(client, info.descriptor) == [[1, "2.50"]]


def test_actions_are_described(client):
    described = {action.type: action.description for action in client.list_actions()}
    assert "session" in described["CloseSession"]
    with pytest.raises(pa.ArrowNotImplementedError, match="list_actions"):
        list(client.do_action("Unknown"))


def test_a_header_or_a_session_chooses_the_database(client, adbc, database):
    adbc.execute("CREATE TABLE t (chosen INT)")
    session = flight.FlightCallOptions(headers=[client.authenticate_basic_token("any", "thing")])
    client.get_flight_info(command(f"USE {database}"), session)
    for options in [session, flight.FlightCallOptions(headers=[(b"database", database.encode())])]:
        described = client.get_schema(flight.FlightDescriptor.for_path("t"), options)
        assert described.schema.names == ["chosen"]


def test_a_command_writes_once(client, database, pypaimon):
    client.get_flight_info(command(f"CREATE TABLE {database}.t (a INT)"))
    insert = command(f"INSERT INTO {database}.t VALUES (1)")
    client.get_schema(insert)
    for endpoint in client.get_flight_info(insert).endpoints * 2:
        client.do_get(endpoint.ticket).read_all()
    assert pypaimon.read("t") == [[1]]


def test_a_ticket_of_sql_text_may_only_read(client, adbc, database):
    adbc.execute("CREATE TABLE t (a INT)")
    with pytest.raises(pa.ArrowInvalid):
        client.do_get(flight.Ticket(f"INSERT INTO {database}.t VALUES (1)")).read_all()
    counted = client.do_get(flight.Ticket(f"SELECT count(*) FROM {database}.t")).read_all()
    assert spelling.rows(counted) == [[0]]


def test_a_ticket_keeps_its_snapshot(client, server, adbc, database):
    adbc.execute("CREATE TABLE t (a INT)")
    adbc.execute("INSERT INTO t VALUES (1)")
    [endpoint] = client.get_flight_info(command(f"SELECT * FROM {database}.t")).endpoints
    adbc.execute("INSERT INTO t VALUES (2)")
    with flight.connect(server.url) as other:
        assert spelling.rows(other.do_get(endpoint.ticket).read_all()) == [[1]]


@pytest.mark.parametrize(
    ("descriptor", "error"),
    [
        (command("SELEC 1"), pa.ArrowInvalid),
        (command(b"\xff\x00\xfe"), pa.ArrowInvalid),
        (command("SELECT * FROM missing"), pa.ArrowKeyError),
        (flight.FlightDescriptor.for_path("default", "missing"), pa.ArrowKeyError),
        (flight.FlightDescriptor.for_path("a", "b", "c", "d"), pa.ArrowInvalid),
        (flight.FlightDescriptor.for_path("..", "x"), (pa.ArrowInvalid, pa.ArrowKeyError)),
    ],
)
def test_bad_descriptors(client, descriptor, error):
    with pytest.raises(error):
        client.get_flight_info(descriptor)
    assert read(client, command("SELECT 1")) == [[1]]


@pytest.mark.parametrize("ticket", [b"", b"\x00" * 40, b"\xff" * 1000], ids=len)
def test_bad_tickets(client, ticket):
    with pytest.raises((pa.ArrowInvalid, pa.ArrowKeyError)):
        client.do_get(flight.Ticket(ticket)).read_all()
