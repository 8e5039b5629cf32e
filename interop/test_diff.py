"""paimon_diff gives the difference of what Java Paimon reads, for tables that Java changed."""

from collections import Counter
from itertools import pairwise

import pytest

from interop import spelling
from interop.test_history import table, versions  # noqa: F401
from interop.test_incremental import BETWEEN, DESIGNS, MODE, fill, t  # noqa: F401


def diff(t, start, end):  # noqa: F811
    return t.adbc.rows(
        f"SELECT rowkind, id, day, name, n, extra FROM paimon_diff('t', {start}, {end})"
    )


@pytest.mark.parametrize("design", ["input", "deletion vectors", "aggregation", "first-row"])
def test_as_javas_snapshots_differ(t, design):  # noqa: F811
    ids = fill(t, DESIGNS[design])
    # From the change of schema on, through a compaction and one snapshot at a time.
    steps = range(ids[2], ids[-1] + 1)
    states = {
        id: Counter(map(tuple, t.java.call("read", "t", options={"scan.snapshot-id": str(id)})))
        for id in steps
    }
    for start, end in [*pairwise(steps), (steps[0], steps[-1]), (steps[-1], steps[0])]:
        old, new = states[start] - states[end], states[end] - states[start]
        updated = {r[:2] for r in old} & {r[:2] for r in new} if DESIGNS[design] else set()
        expected = [["-U" if r[:2] in updated else "-D", *r] for r in old.elements()]
        expected += [["+U" if r[:2] in updated else "+I", *r] for r in new.elements()]
        spelling.assert_same_rows(diff(t, start, end), expected)


def test_as_javas_diff_where_no_file_is_shared(t):  # noqa: F811
    """Java's diff is exact then, but leaves out the rows before updates and keeps stored kinds."""
    fill(t, {"file.format": "orc"})
    t.java.call("compact", "t")
    end = t.adbc.rows("SELECT max(snapshot_id) FROM `t$snapshots`")[0][0]
    javas = t.java.call("read", "t$audit_log", options={BETWEEN: f"1,{end}", MODE: "diff"})
    ours = diff(t, 1, end)
    assert {r[0] for r in ours} == {"+I", "-U", "+U", "-D"}
    spelling.assert_same_rows(
        [[r[0] == "-D", *r[1:]] for r in ours if r[0] != "-U"],
        [[r[0] == "-D", *r[1:]] for r in javas],
    )
