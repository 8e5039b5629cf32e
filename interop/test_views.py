"""Views, as clients list them and as the other engines pass over them."""

from pypaimon import CatalogFactory


def test_a_view_is_listed_and_read(adbc, database):
    adbc.execute("CREATE TABLE t (id INT, name STRING)")
    adbc.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    adbc.execute("CREATE VIEW v (shout) AS SELECT upper(name) FROM t WHERE id > 1")
    assert adbc.query("SELECT * FROM v").to_pylist() == [{"shout": "B"}]

    def listed(*table_types):
        objects = adbc.connection.adbc_get_objects(
            db_schema_filter=database, table_types_filter=list(table_types) or None
        )
        [catalog] = objects.read_all().to_pylist()
        return [
            (t["table_name"], t["table_type"], [c["column_name"] for c in t["table_columns"]])
            for t in catalog["catalog_db_schemas"][0]["db_schema_tables"]
        ]

    table, view = ("t", "TABLE", ["id", "name"]), ("v", "VIEW", ["shout"])
    assert (listed(), listed("TABLE"), listed("VIEW")) == ([table, view], [table], [view])
    sql = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = ?"
    assert adbc.rows(sql + " ORDER BY 1", database) == [["t", "BASE TABLE"], ["v", "VIEW"]]


def test_the_peers_list_only_tables(adbc, java, warehouse, database):
    adbc.execute("CREATE TABLE t (id INT)")
    for name in "v", "schema":
        adbc.execute(f"CREATE VIEW {name} AS SELECT * FROM t")
    assert CatalogFactory.create({"warehouse": str(warehouse)}).list_tables(database) == ["t"]
    assert java.call("siblings", "t") == ["t"]
