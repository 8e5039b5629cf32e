"""Makes a month of seeded page views: `python -m bench.analytics_data FOLDER ROWS`.

pypaimon, with its default settings, commits them a million at a time to the append table `views`
of FOLDER/warehouse. The same rows go to FOLDER/views.parquet, from which the expected answers come.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from interop.pypaimon_tables import Warehouse

SCHEMA = pa.schema(
    [
        ("view_id", pa.int64()),
        ("viewed_at", pa.timestamp("us")),
        ("view_date", pa.date32()),
        ("site_id", pa.int32()),
        ("user_id", pa.int64()),
        ("session_id", pa.string()),
        ("ip", pa.int32()),
        ("region_id", pa.int32()),
        ("country", pa.string()),
        ("browser", pa.string()),
        ("phone", pa.string()),
        ("screen_width", pa.int16()),
        ("url", pa.string()),
        ("title", pa.string()),
        ("referrer", pa.string()),
        ("search_phrase", pa.string()),
        ("campaign_id", pa.int32()),
        ("status", pa.int16()),
        ("load_ms", pa.int32()),
        ("is_bounce", pa.bool_()),
        ("revenue", pa.decimal128(10, 2)),
    ]
)
COMMIT_ROWS = 1_000_000
START, SECONDS = np.datetime64("2025-03-01", "s"), 30 * 86_400
SITES = 5000
SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
WORDS = pa.array([a + b + c for a in SYLLABLES for b in SYLLABLES for c in ("", "n", "ra", "lé")])
COUNTRIES = pa.array([a + b for a in "ABCDEFGHIJKL" for b in "AEGMNORSTUYZ"])
BROWSERS = pa.array(["Chrome", "Safari", "Edge", "Firefox", "Samsung Internet", "Opera", "Other"])
SECTIONS = pa.array(["news", "product", "blog", "search", "video", "help", "cart", "account"])
WIDTHS = np.array([1920, 390, 1366, 360, 1536, 414, 1440, 768, 2560, 1280])
STATUSES = np.array([200] * 90 + [304] * 5 + [404] * 3 + [301, 500])


def scramble(numbers: np.ndarray, salt: int) -> np.ndarray:
    """Maps each number to one that looks random and is not negative."""
    mixed = (numbers.astype(np.uint64) + np.uint64(salt << 40)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return ((mixed ^ mixed >> np.uint64(32)) >> np.uint64(1)).astype(np.int64)


def zipf(uniform: np.ndarray, count: int) -> np.ndarray:
    """Maps [0, 1) to ranks below count, the k-th about 1/k as often as the first."""
    return ((count + 1) ** uniform).astype(np.int64) - 1


def trait(owners: np.ndarray, salt: int, count: int) -> np.ndarray:
    """Gives each user, session or page a fixed rank by Zipf's law."""
    return zipf(scramble(owners, salt) % (1 << 40) / (1 << 40), count)


def join(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def words(owners: np.ndarray, salt: int, count: int, separator: str) -> pa.Array:
    ranks = (trait(owners, salt + i, len(WORDS)) for i in range(count))
    chosen = (WORDS.take(scramble(rank, 0) % len(WORDS)) for rank in ranks)
    return pc.binary_join_element_wise(*chosen, separator)


def digits(numbers: np.ndarray) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def host(sites: np.ndarray) -> pa.Array:
    prefix = pc.if_else(sites % 3 == 0, "https://", "https://www.")
    return join(prefix, WORDS.take(scramble(sites, 1) % len(WORDS)), digits(sites), ".example/")


def generate(ids: np.ndarray, total: int, random: np.random.Generator) -> pa.Table:
    """Views come in order of time, in overlapping sessions of one user on one site."""

    def share(fraction: float) -> np.ndarray:
        return random.random(len(ids)) < fraction

    session = (ids + random.integers(0, 2000, len(ids))) // 4
    regular = scramble(session, 2) % 4 == 0
    user = np.where(regular, trait(session, 3, total // 10), scramble(session, 4) % (total // 2))
    site = trait(session, 5, SITES)
    page = zipf(random.random(len(ids)), total // 200 + 1) * SITES + site
    source, search = zipf(random.random(len(ids)), total // 10), trait(ids, 6, total // 4)
    times = START + (ids * SECONDS // total + random.integers(0, 5, len(ids))).clip(0, SECONDS - 1)
    path = join(SECTIONS.take(trait(page, 7, len(SECTIONS))), "/", words(page, 10, 3, "-"))
    cents = pa.array(random.lognormal(8, 1, len(ids)).astype(np.int64)).cast(pa.decimal128(19, 0))
    columns = [
        scramble(ids, 8),
        times,
        times.astype("datetime64[D]"),
        site,
        scramble(user, 9),
        join("s-", digits(scramble(session, 15))),
        scramble(user + session % 2, 16) % (1 << 31),
        trait(user, 17, 3000),
        COUNTRIES.take(trait(user, 17, len(COUNTRIES))),
        BROWSERS.take(trait(user, 18, len(BROWSERS))),
        pc.if_else(user % 5 < 2, join("Model ", digits(trait(user, 19, 200))), None),
        WIDTHS[trait(user, 20, len(WIDTHS))],
        join(host(site), path, "?id=", digits(page // SITES)),
        join(pc.utf8_capitalize(words(page, 10, 5, " ")), " | Site ", digits(site)),
        pc.if_else(
            share(0.6), join(host(trait(source, 21, 50_000)), words(source, 22, 2, "/")), ""
        ),
        pc.if_else(share(0.13), words(search, 25, 3, " "), ""),
        pc.if_else(share(0.03), zipf(random.random(len(ids)), 60) + 1, 0),
        random.choice(STATUSES, len(ids)),
        pc.if_else(share(0.95), random.lognormal(6, 0.8, len(ids)).astype(np.int64), None),
        share(0.3),
        pc.if_else(share(0.02), cents.view(pa.decimal128(10, 2)), None),
    ]
    return pa.table(columns, names=SCHEMA.names).cast(SCHEMA)


def main(folder: Path, total: int) -> None:
    random = np.random.default_rng(1)
    warehouse = Warehouse(folder / "warehouse", "default")
    warehouse.create("views", SCHEMA)
    with pq.ParquetWriter(folder / "views.parquet", SCHEMA, compression="zstd") as source:
        for first in range(0, total, COMMIT_ROWS):
            rows = generate(np.arange(first, min(first + COMMIT_ROWS, total)), total, random)
            warehouse.write("views", rows)
            source.write_table(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
