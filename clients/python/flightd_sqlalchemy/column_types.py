"""Paimon's column types as SQLAlchemy's, and back."""

import re
from typing import Any

from sqlalchemy import types
from sqlalchemy.sql.compiler import GenericTypeCompiler

FLOAT_BITS = 24


class TINYINT(types.Integer):
    __visit_name__ = "TINYINT"


class TIMESTAMP(types.TIMESTAMP):
    def __init__(self, precision: int = 6, timezone: bool = False) -> None:
        super().__init__(timezone)
        self.precision = precision


class Bytes(types.LargeBinary):
    def bind_processor(self, dialect: Any) -> None:
        """The driver takes bytes as they are, and has no Binary to wrap them in."""


class Spelled(types.UserDefinedType[Any]):
    """A type that SQLAlchemy lacks, such as ROW<a INT>. Its values pass as they are."""

    cache_ok = True

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    def get_col_spec(self, **_: Any) -> str:
        return self.spelling


SCALARS: dict[str, Any] = {
    "BOOLEAN": types.BOOLEAN,
    "TINYINT": TINYINT,
    "SMALLINT": types.SMALLINT,
    "INT": types.INTEGER,
    "BIGINT": types.BIGINT,
    "FLOAT": types.REAL,
    "DOUBLE": types.Float,
    "DECIMAL": types.DECIMAL,
    "CHAR": types.CHAR,
    "VARCHAR": types.VARCHAR,
    "STRING": types.String,
    "BINARY": types.BINARY,
    "VARBINARY": types.VARBINARY,
    "BYTES": types.LargeBinary,
    "BLOB": types.BLOB,
    "DATE": types.DATE,
    "TIME": lambda _precision=0: types.TIME(),
    "TIMESTAMP": TIMESTAMP,
    "TIMESTAMP WITH LOCAL TIME ZONE": lambda precision=6: TIMESTAMP(precision, timezone=True),
}


def parse_type(spelling: str) -> types.TypeEngine[Any]:
    """Reads a data_type of information_schema.columns."""
    make = SCALARS.get(re.sub(r"\([\d, ]+\)", "", spelling))
    return make(*map(int, re.findall(r"\d+", spelling))) if make else Spelled(spelling)


class TypeCompiler(GenericTypeCompiler):
    """Spells out sizes, since Paimon's defaults, such as TIME(0), would cut values."""

    def visit_TINYINT(self, type_: Any, **_: Any) -> str:
        return "TINYINT"

    def visit_REAL(self, type_: Any, **_: Any) -> str:
        return "FLOAT"

    def visit_FLOAT(self, type_: Any, **_: Any) -> str:
        return "FLOAT" if type_.precision and type_.precision <= FLOAT_BITS else "DOUBLE"

    def visit_DECIMAL(self, type_: Any, **_: Any) -> str:
        if type_.precision is None:
            return "DECIMAL(38, 9)"
        return f"DECIMAL({type_.precision}, {type_.scale or 0})"

    def visit_VARCHAR(self, type_: Any, **_: Any) -> str:
        return f"VARCHAR({type_.length})" if type_.length else "STRING"

    def visit_VARBINARY(self, type_: Any, **_: Any) -> str:
        return f"VARBINARY({type_.length})" if type_.length else "BYTES"

    def visit_TIME(self, type_: Any, **_: Any) -> str:
        return "TIME(3)"

    def visit_TIMESTAMP(self, type_: Any, **_: Any) -> str:
        zone = " WITH LOCAL TIME ZONE" if type_.timezone else ""
        return f"TIMESTAMP({getattr(type_, 'precision', 6)}){zone}"

    visit_NUMERIC = visit_DECIMAL
    visit_TEXT = visit_CLOB = visit_NVARCHAR = visit_VARCHAR
    visit_large_binary = visit_VARBINARY
    visit_DATETIME = visit_TIMESTAMP
