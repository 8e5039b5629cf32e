"""From a URL to a connection of ADBC."""

from pathlib import Path
from typing import Any

from adbc_driver_flightsql import DatabaseOptions, dbapi
from sqlalchemy import exc, util
from sqlalchemy.engine import URL

DEFAULT_PORT = 32010
MAX_MESSAGE_BYTES = 2**31 - 1
URL_OPTIONS = ("tls", "tls_ca", "tls_cert", "tls_key")


def url_arguments(url: URL) -> dict[str, Any]:
    """Returns the arguments of `connect`. A token is not among them: only passwords are masked."""
    if unknown := sorted(set(url.query) - set(URL_OPTIONS)):
        raise exc.ArgumentError(
            f"unknown option {unknown[0]!r} in the URL: choose from {', '.join(URL_OPTIONS)}, "
            "and give a token in connect_args"
        )
    return {**url.translate_connect_args(), **url.query}


def connect(
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    database: str | None = None,
    username: str | None = None,
    password: str = "",
    token: str | None = None,
    tls: bool | str = True,
    tls_ca: str | None = None,
    tls_cert: str | None = None,
    tls_key: str | None = None,
    db_kwargs: dict[str, str] | None = None,
) -> Any:
    """Connects. tls_ca, tls_cert and tls_key name PEM files; db_kwargs go to the driver."""
    options = {DatabaseOptions.WITH_MAX_MSG_SIZE.value: str(MAX_MESSAGE_BYTES)}
    if token:
        options[DatabaseOptions.AUTHORIZATION_HEADER.value] = f"Bearer {token}"
    elif username:
        options |= {"username": username, "password": password}
    files = {
        DatabaseOptions.TLS_ROOT_CERTS: tls_ca,
        DatabaseOptions.MTLS_CERT_CHAIN: tls_cert,
        DatabaseOptions.MTLS_PRIVATE_KEY: tls_key,
    }
    options |= {option.value: Path(path).read_text() for option, path in files.items() if path}
    scheme = "grpc+tls" if util.asbool(tls) else "grpc"
    address = f"[{host}]" if ":" in host else host
    connection = dbapi.connect(
        f"{scheme}://{address}:{port}", db_kwargs=options | (db_kwargs or {}), autocommit=True
    )
    # The driver dials only at the first statement, so one is sent here, where a failure is tidied.
    first = 'USE "{}"'.format(database.replace('"', '""')) if database else "SELECT 1"
    try:
        with connection.cursor() as cursor:
            cursor.execute(first)
    except BaseException:
        connection.close()
        raise
    return connection
