"""The dialect: what flightd can do, and reflection through information_schema."""

from typing import Any

from adbc_driver_flightsql import dbapi as driver
from adbc_driver_manager import AdbcStatusCode
from sqlalchemy import exc, types
from sqlalchemy.engine import URL, default

from flightd_sqlalchemy import column_types, compiler, connection


class FlightdDialect(default.DefaultDialect):
    name = "flightd"
    driver = "adbc"
    default_paramstyle = "qmark"

    preparer = compiler.IdentifierPreparer
    statement_compiler = compiler.StatementCompiler
    ddl_compiler = compiler.DDLCompiler
    type_compiler = column_types.TypeCompiler  # 1.4's name, which 2 also reads
    colspecs = dict.fromkeys([types.LargeBinary, types.BINARY, types.VARBINARY], column_types.Bytes)

    supports_statement_cache = True
    supports_native_boolean = True
    supports_native_decimal = True
    supports_empty_insert = False
    postfetch_lastrowid = False
    div_is_floordiv = False
    returns_native_bytes = True

    @classmethod
    def import_dbapi(cls) -> Any:
        return driver

    dbapi = import_dbapi  # type: ignore[assignment]  # 1.4's name

    def create_connect_args(self, url: URL) -> Any:
        return [], connection.url_arguments(url)

    def connect(self, *_: Any, **arguments: Any) -> Any:
        return connection.connect(**arguments)

    def is_disconnect(self, e: Any, connection: Any, cursor: Any) -> bool:
        # A session that has expired, or ended with its server, is refused as a bad login is.
        lost = (AdbcStatusCode.IO, AdbcStatusCode.UNAUTHENTICATED)
        return getattr(e, "status_code", None) in lost

    def do_execute(self, cursor: Any, statement: str, parameters: Any, context: Any = None) -> None:
        cursor.execute(statement, parameters)
        if not cursor.description:
            # A write has a result without columns, which SQLAlchemy would keep open for its rows.
            # An empty batch runs nothing, but drops that result and keeps the count.
            cursor.executemany(statement, [])

    def get_isolation_level(self, dbapi_connection: Any) -> Any:
        return "AUTOCOMMIT"

    def get_isolation_level_values(self, dbapi_conn: Any) -> Any:
        return ["AUTOCOMMIT"]

    def set_isolation_level(self, dbapi_connection: Any, level: str) -> None:
        if level != "AUTOCOMMIT":
            raise exc.ArgumentError(f"flightd has no transactions, so no {level}: use AUTOCOMMIT")

    def _get_default_schema_name(self, connection: Any) -> Any:
        return connection.exec_driver_sql("SELECT current_schema").scalar()

    def _describe(
        self, connection: Any, columns: str, view: str, schema: str | None, **wanted: str
    ) -> Any:
        """Reads a schema's rows from a view of information_schema, in the first column's order."""
        wanted["table_schema"] = schema or self._get_default_schema_name(connection)
        where = " AND ".join(f"{column} = ?" for column in wanted)
        sql = f"SELECT {columns} FROM information_schema.{view} WHERE {where} ORDER BY 1"
        return connection.exec_driver_sql(sql, tuple(wanted.values())).fetchall()

    def get_schema_names(self, connection: Any, **kw: Any) -> list[str]:
        sql = "SELECT schema_name FROM information_schema.schemata ORDER BY 1"
        return list(connection.exec_driver_sql(sql).scalars())

    def get_table_names(self, connection: Any, schema: str | None = None, **kw: Any) -> list[str]:
        rows = self._describe(connection, "table_name", "tables", schema, table_type="BASE TABLE")
        return [name for (name,) in rows]

    def get_view_names(self, connection: Any, schema: str | None = None, **kw: Any) -> list[str]:
        return [name for (name,) in self._describe(connection, "table_name", "views", schema)]

    def has_table(
        self, connection: Any, table_name: str, schema: str | None = None, **kw: Any
    ) -> bool:
        return bool(
            self._describe(connection, "table_name", "tables", schema, table_name=table_name)
        )

    def get_view_definition(
        self, connection: Any, view_name: str, schema: str | None = None, **kw: Any
    ) -> str:
        rows = self._describe(connection, "view_definition", "views", schema, table_name=view_name)
        if not rows:
            raise exc.NoSuchTableError(view_name)
        return rows[0][0]

    def get_columns(
        self, connection: Any, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        columns = (
            "ordinal_position, column_name, data_type, is_nullable, column_default, column_comment"
        )
        rows = self._describe(connection, columns, "columns", schema, table_name=table_name)
        if not rows:
            raise exc.NoSuchTableError(table_name)
        return [
            {
                "name": row.column_name,
                "type": column_types.parse_type(row.data_type),
                "nullable": row.is_nullable == "YES",
                "default": row.column_default,
                "comment": row.column_comment,
                "autoincrement": False,
            }
            for row in rows
        ]

    def get_pk_constraint(
        self, connection: Any, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        columns = "ordinal_position, column_name"
        rows = self._describe(
            connection, columns, "key_column_usage", schema, table_name=table_name
        )
        return {"name": None, "constrained_columns": [row.column_name for row in rows]}

    def _none(self, *args: Any, **kw: Any) -> Any:
        return []

    get_foreign_keys = get_indexes = get_unique_constraints = get_check_constraints = _none
