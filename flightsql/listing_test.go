package flightsql

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
)

func TestListings(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE DATABASE shop", "CREATE TABLE shop.order1items (id INT)", "CREATE TABLE t (id INT)",
		"CREATE TABLE shop.order_items (a INT, b INT, PRIMARY KEY (b, a) NOT ENFORCED) WITH ('bucket' = '1')")
	c.expect(must(c.GetCatalogs(c.ctx)), "paimon")
	c.expect(must(c.GetTableTypes(c.ctx)), "TABLE", "VIEW")
	c.expect(must(c.GetDBSchemas(c.ctx, &arrowsql.GetDBSchemasOpts{})), "paimon default", "paimon shop")
	c.expect(must(c.GetDBSchemas(c.ctx, &arrowsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("s%")})), "paimon shop")
	c.expect(must(c.GetDBSchemas(c.ctx, &arrowsql.GetDBSchemasOpts{Catalog: new("")})))

	const plain, exact, similar = "paimon default t TABLE", "paimon shop order_items TABLE", "paimon shop order1items TABLE"
	for options, want := range map[*arrowsql.GetTablesOpts][]string{
		{Catalog: new("paimon")}:                      {plain, similar, exact},
		{Catalog: new("pai%")}:                        nil,
		{DbSchemaFilterPattern: new("")}:              nil,
		{TableNameFilterPattern: new("order_items")}:  {exact, similar},
		{TableNameFilterPattern: new(`order\_items`)}: {exact},
		{TableNameFilterPattern: new(".")}:            nil,
		{TableTypes: []string{"VIEW"}}:                nil,
		{TableTypes: []string{"base table"}}:          {plain, similar, exact},
	} {
		c.expect(must(c.GetTables(c.ctx, options)), want...)
	}

	table := arrowsql.TableRef{DBSchema: new("shop"), Table: "order_items"}
	c.expect(must(c.GetPrimaryKeys(c.ctx, table)),
		"paimon shop order_items b 1 PK_order_items", "paimon shop order_items a 2 PK_order_items")
	c.expect(must(c.GetPrimaryKeys(c.ctx, arrowsql.TableRef{Table: "missing"})))
	c.expect(must(c.GetImportedKeys(c.ctx, table)))
	c.expect(must(c.GetExportedKeys(c.ctx, table)))
	c.expect(must(c.GetCrossReference(c.ctx, table, table)))
}

func TestUnreadableTableDoesNotFailAListing(t *testing.T) {
	server := startServer(t)
	c := server.connect()
	c.update("CREATE TABLE bad (id INT)", "CREATE TABLE good (id INT COMMENT 'the key')")
	if err := os.WriteFile(filepath.Join(server.dir, "default.db/bad/schema/schema-0"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	tables := c.records(must(c.GetTables(c.ctx, &arrowsql.GetTablesOpts{IncludeSchema: true})))[0]
	schemas := tables.Column(4).(*array.Binary)
	bad, good := schemaOf(schemas.Value(0)), schemaOf(schemas.Value(1))
	if remarks, _ := good.Field(0).Metadata.GetValue(arrowsql.RemarksKey); bad.NumFields() != 0 || remarks != "the key" {
		t.Errorf("schemas %s and %s", bad, good)
	}
}

func TestSQLInfo(t *testing.T) {
	c := startServer(t).connect()
	c.expect(must(c.GetSqlInfo(c.ctx, []arrowsql.SqlInfo{1, 6, 8, 504})), `1 [0,"v1.2.3"]`, "8 [3,0]", `504 [0,"\""]`)
	c.expect(must(c.GetSqlInfo(c.ctx, []arrowsql.SqlInfo{9999})))

	all := c.records(must(c.GetSqlInfo(c.ctx, nil)))[0]
	members := map[uint32]int{}
	for i, key := range all.Column(0).(*array.Uint32).Values() {
		members[key] = all.Column(1).(*array.DenseUnion).ChildID(i)
	}
	// What the JDBC driver casts keys 500 to 576 to: Boolean, Integer, Long, String, list (A) or Map.
	const casts = "BBBISIBIAA" + "AAASSBBMBB" + "BBIBBIIBIS" + "SSBIIIBBIB" +
		"ILLLLLLLLL" + "LLLLLLBLLL" + "LLLBIBBIII" + "IIBBBBB"
	for i, want := range []byte(casts) {
		if member, ok := members[uint32(500+i)]; !ok || "SBLIAM"[member] != want {
			t.Errorf("key %d: present %v as member %d, want %c", 500+i, ok, member, want)
		}
	}
}
