"""Spells Arrow types, values and model tables in flightd's SQL."""

from typing import Any

import pyarrow as pa

from interop import model, spelling

TYPE_NAMES = {
    pa.bool_(): "BOOLEAN",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.date32(): "DATE",
    pa.time32("ms"): "TIME",
    pa.string(): "STRING",
    pa.binary(): "BYTES",
    pa.large_binary(): "BLOB",
}


def type_name(kind: pa.DataType) -> str:
    if pa.types.is_map(kind):
        return f"MAP<{type_name(kind.key_type)}, {type_name(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"ARRAY<{type_name(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return f"ROW<{', '.join(map(column, kind))}>"
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision}, {kind.scale})"
    if pa.types.is_timestamp(kind):
        digits = len(str(spelling.PER_SECOND[kind.unit])) - 1
        return f"TIMESTAMP({digits})" + (" WITH LOCAL TIME ZONE" if kind.tz else "")
    return TYPE_NAMES[kind]


def column(field: pa.Field) -> str:
    return f'"{field.name}" {type_name(field.type)}' + ("" if field.nullable else " NOT NULL")


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def literal(value: Any, kind: pa.DataType) -> str:
    """Takes a value as spelling.py spells it."""
    if value is None:
        return "NULL"
    if pa.types.is_map(kind):
        pairs = (f"{literal(k, kind.key_type)}, {literal(v, kind.item_type)}" for k, v in value)
        return f"MAP({', '.join(pairs)})"
    if pa.types.is_list(kind):
        return f"ARRAY[{', '.join(literal(element, kind.value_type) for element in value)}]"
    if pa.types.is_struct(kind):
        return f"ROW{row(value, kind)}"
    if pa.types.is_string(kind):
        return text(value)
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return f"X'{value}'"
    if pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        return f"CAST('{value}' AS {type_name(kind)})"
    if pa.types.is_temporal(kind):
        return f"{type_name(kind)} '{value}'"
    return str(value)


def row(values: spelling.Row, fields: pa.Schema | pa.StructType) -> str:
    return f"({', '.join(literal(v, f.type) for v, f in zip(values, fields, strict=True))})"


def insert(name: str, rows: pa.Table) -> str:
    values = ", ".join(row(values, rows.schema) for values in spelling.rows(rows))
    return f"INSERT INTO {name} VALUES {values}"


def create_table(table: model.Table) -> str:
    """Leaves out the options that blobs need, which flightd sets itself."""
    parts = [column(field) for field in table.schema]
    if table.keys:
        parts.append(f"PRIMARY KEY ({', '.join(table.keys)}) NOT ENFORCED")
    sql = f"CREATE TABLE {table.name} ({', '.join(parts)})"
    if table.partitions:
        sql += f" PARTITIONED BY ({', '.join(table.partitions)})"
    options = [
        f"{text(key)} = {text(value)}"
        for key, value in table.options.items()
        if key not in model.BLOB_OPTIONS
    ]
    return sql + (f" WITH ({', '.join(options)})" if options else "")
