"""Runs the examples of the manual as a reader would: `pytest interop/test_manual.py -k blobs`.

Each page gets an empty directory with the reader's own `sales.csv` (id, day, city, amount) and
`photos/`, and a server started there as

    flightd serve --demo --warehouse warehouse --http 127.0.0.1:8080

Its fenced blocks then run from top to bottom, and each must succeed. Free ports stand in for
127.0.0.1:32010 and 127.0.0.1:8080. A block that names any other host is refused.

    sql      Goes to `flightd sql --server`, in one session. A statement with `paimon_follow`
             has a session of its own, and gets Ctrl-C once it has printed something.
    python   Shares its names with the page's earlier blocks.
    java     Is a program of one file, with the JDBC driver on its class path.
    sh       Runs in bash, with `flightd` on the path. `flightd serve` replaces the page's server,
             and the lines after it run as in a second terminal. A block that builds or installs
             (see BUILD_TOOLS) is left to the tests of the build.

A block in any language whose fence ends with `title="orders.csv"` is saved as that file instead.

A `text` block right after an example is what it must print; `...` stands for any text, and runs
of spaces count as one. So are the comments `# prints X` in Python and `// prints X` in Java.

An example that cannot run here is followed by a paragraph that says so, in one of two forms:

    *Not run in CI: it needs a cloud.*
    *Run in CI by `interop/test_s3.py`.*
"""
