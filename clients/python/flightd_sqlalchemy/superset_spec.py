"""What Apache Superset needs beyond the dialect. Only Superset imports this."""

import datetime
import re
from typing import Any, ClassVar

import pyarrow as pa
from sqlalchemy import types
from sqlalchemy.engine import URL
from superset.constants import TimeGrain
from superset.db_engine_specs.base import BaseEngineSpec
from superset.sql.parse import SQLGLOT_DIALECTS
from superset.utils.core import GenericDataType, create_ssl_cert_file

from flightd_sqlalchemy.compiler import time_literal
from flightd_sqlalchemy.superset_sql import Flightd

SQLGLOT_DIALECTS.setdefault("flightd", Flightd)

RESULT_TYPES = [
    (pa.types.is_boolean, "BOOLEAN"),
    (pa.types.is_integer, "BIGINT"),
    (pa.types.is_floating, "DOUBLE"),
    (pa.types.is_decimal, "DECIMAL"),
    (pa.types.is_string, "STRING"),
    (pa.types.is_date, "DATE"),
    (pa.types.is_time, "TIME"),
    (pa.types.is_timestamp, "TIMESTAMP"),
]
SUNDAY = "date_trunc('week', {col} + INTERVAL 1 DAY) - INTERVAL 1 DAY"


def bucket(width: str) -> str:
    return f"time_bucket(INTERVAL {width}, CAST({{col}} AS TIMESTAMP))"


class FlightdEngineSpec(BaseEngineSpec):
    engine = "flightd"
    engine_name = "flightd"
    default_driver = "adbc"
    drivers: ClassVar[dict[str, str]] = {"adbc": "The Flight SQL driver of ADBC"}
    sqlalchemy_uri_placeholder = "flightd://user:password@host:32010/database"
    supports_dynamic_schema = True
    try_remove_schema_from_table_name = False

    column_type_mappings = (
        (re.compile("^TINYINT"), types.SmallInteger(), GenericDataType.NUMERIC),
    )

    _time_grain_expressions: ClassVar[dict[str | None, str]] = {
        None: "{col}",
        TimeGrain.SECOND: "date_trunc('second', {col})",
        TimeGrain.FIVE_SECONDS: bucket("5 SECOND"),
        TimeGrain.THIRTY_SECONDS: bucket("30 SECOND"),
        TimeGrain.MINUTE: "date_trunc('minute', {col})",
        TimeGrain.FIVE_MINUTES: bucket("5 MINUTE"),
        TimeGrain.TEN_MINUTES: bucket("10 MINUTE"),
        TimeGrain.FIFTEEN_MINUTES: bucket("15 MINUTE"),
        TimeGrain.THIRTY_MINUTES: bucket("30 MINUTE"),
        TimeGrain.HOUR: "date_trunc('hour', {col})",
        TimeGrain.SIX_HOURS: bucket("6 HOUR"),
        TimeGrain.DAY: "date_trunc('day', {col})",
        TimeGrain.WEEK: "date_trunc('week', {col})",
        TimeGrain.WEEK_STARTING_MONDAY: "date_trunc('week', {col})",
        TimeGrain.WEEK_ENDING_SUNDAY: "date_trunc('week', {col}) + INTERVAL 6 DAY",
        TimeGrain.WEEK_STARTING_SUNDAY: SUNDAY,
        TimeGrain.WEEK_ENDING_SATURDAY: f"{SUNDAY} + INTERVAL 6 DAY",
        TimeGrain.MONTH: "date_trunc('month', {col})",
        TimeGrain.QUARTER: "date_trunc('quarter', {col})",
        TimeGrain.YEAR: "date_trunc('year', {col})",
    }

    @classmethod
    def epoch_to_dttm(cls) -> str:
        return "CAST(to_timestamp({col}) AS TIMESTAMP)"

    @classmethod
    def epoch_ms_to_dttm(cls) -> str:
        return "epoch_ms({col})"

    @classmethod
    def convert_dttm(
        cls, target_type: str, dttm: datetime.datetime, db_extra: Any = None
    ) -> str | None:
        column_type = cls.get_sqla_column_type(target_type)
        if isinstance(column_type, types.Date) and dttm.time() == datetime.time():
            return time_literal(dttm.date())
        return time_literal(dttm) if isinstance(column_type, types.Date | types.DateTime) else None

    @classmethod
    def get_datatype(cls, type_code: pa.DataType) -> str | None:
        """Names a result's column by its Arrow type, which holds also when it has no rows."""
        return next((name for matches, name in RESULT_TYPES if matches(type_code)), None)

    @classmethod
    def adjust_engine_params(
        cls,
        uri: URL,
        connect_args: dict[str, Any],
        catalog: str | None = None,
        schema: str | None = None,
    ) -> tuple[URL, dict[str, Any]]:
        return uri.set(database=schema or uri.database), connect_args

    @classmethod
    def get_schema_from_engine_params(
        cls, sqlalchemy_uri: URL, connect_args: dict[str, Any]
    ) -> str | None:
        return connect_args.get("database", sqlalchemy_uri.database)

    @staticmethod
    def get_extra_params(database: Any, source: Any = None) -> dict[str, Any]:
        """Adds the form's "Root certificate"."""
        extra = BaseEngineSpec.get_extra_params(database, source)
        if database.server_cert:
            arguments = extra.setdefault("engine_params", {}).setdefault("connect_args", {})
            arguments["tls_ca"] = create_ssl_cert_file(database.server_cert)
        return extra

    @staticmethod
    def update_params_from_encrypted_extra(database: Any, params: dict[str, Any]) -> None:
        """Adds a token to the other arguments, such as the certificate, and keeps those."""
        arguments = params.get("connect_args", {})
        BaseEngineSpec.update_params_from_encrypted_extra(database, params)
        params["connect_args"] = arguments | params.get("connect_args", {})
