"""What a transfer costs any server: decompressing the files, and crossing the loopback."""

import concurrent.futures
import contextlib
import socket
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
PIECE_BYTES = 512 << 10


def zstd_frames(data: bytes) -> Iterator[tuple[memoryview, int]]:
    """Yields each Zstandard frame that lies in the data, and the size that it declares."""

    def number(at: int, width: int) -> int:
        return int.from_bytes(data[at : at + width], "little")

    at = 0
    while (start := data.find(ZSTD_MAGIC, at)) >= 0:
        flags = data[start + 4]
        single_segment = flags >> 5 & 1
        width = (single_segment, 2, 4, 8)[flags >> 6]
        at = start + 6 - single_segment
        size = number(at, width) + (256 if width == 2 else 0)
        at += width
        is_last = False
        while not is_last and at < len(data):
            block = number(at, 3)
            is_last, is_run = bool(block & 1), block >> 1 & 3 == 1
            at += 3 + (1 if is_run else block >> 3)
        at += 4 * (flags >> 2 & 1)  # the checksum
        yield memoryview(data)[start:at], size


def decompression(files: Iterable[Path]) -> float:
    """Returns the CPU seconds in which libzstd decompresses the pages of Parquet files."""
    codec, seconds = pa.Codec("zstd"), 0.0
    for file in files:
        frames = list(zstd_frames(file.read_bytes()))
        start = time.thread_time()
        for frame, size in frames:
            codec.decompress(frame, size)
        seconds += time.thread_time() - start
    return seconds


def loopback(size: int) -> float:
    """Returns the CPU seconds, of both ends, in which a bare TCP connection carries the bytes."""

    def send(connection: socket.socket) -> None:
        piece = b"x" * PIECE_BYTES
        with connection:
            for at in range(0, size, PIECE_BYTES):
                connection.sendall(piece[: size - at])

    with contextlib.ExitStack() as stack:
        sender = stack.enter_context(concurrent.futures.ThreadPoolExecutor(1))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        receiver = stack.enter_context(socket.create_connection(listener.getsockname()))
        room, start = bytearray(PIECE_BYTES), time.process_time()
        sent = sender.submit(send, listener.accept()[0])
        while receiver.recv_into(room):
            pass
        sent.result()
        return time.process_time() - start
