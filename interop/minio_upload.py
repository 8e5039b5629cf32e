"""Copies local tables to MinIO."""

from pathlib import Path

from pyarrow import fs

from interop import minio


def upload(folder: Path, store: minio.Minio, location: str) -> None:
    """Copies a folder's files to a location such as s3://lake/name."""
    target = fs.S3FileSystem(
        access_key=minio.ACCESS_KEY,
        secret_key=minio.SECRET_KEY,
        region="us-east-1",
        endpoint_override=store.url,
    )
    for path in folder.rglob("*"):
        if path.is_file():
            key = f"{location.removeprefix('s3://')}/{path.relative_to(folder)}"
            with target.open_output_stream(key) as out:
                out.write(path.read_bytes())
