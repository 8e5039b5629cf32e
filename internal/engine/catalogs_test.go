package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
)

// twoCatalogs returns an engine in whose catalogs paimon and lake the same names hold different rows.
func twoCatalogs(t *testing.T) (*engine.Engine, client) {
	shared := cache.New(64 << 20)
	var files [2]storage.FS
	for i := range files {
		local, err := storage.NewLocal(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		files[i] = local
	}
	e := engine.New(engine.Config{
		Catalog: catalog.NewFilesystem(files[0], shared), FS: files[0], Budget: memory.NewBudget(ampleMemory), Workers: 2,
		Others: []catalog.Store{catalog.NewFilesystem(files[1], shared).Named("lake")},
	})
	t.Cleanup(e.Close)
	c := client{Session: e.NewSession(auth.Everyone), t: t, fs: files[0]}
	for _, name := range []string{"paimon", "lake"} {
		c.runAll(strings.ReplaceAll(`CREATE DATABASE @.shop;
			CREATE TABLE @.shop.t (id INT, v STRING, PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '1');
			INSERT INTO @.shop.t VALUES (1, '@'); CREATE VIEW @.shop.v AS SELECT v, current_catalog() AS c FROM t;
			CREATE TABLE @.shop.b (id INT, data BLOB); INSERT INTO @.shop.b VALUES (1, CAST('@' AS BYTES))`, "@", name))
	}
	return e, c
}

func (c client) runAll(script string) {
	c.t.Helper()
	for text := range strings.SplitSeq(script, ";") {
		c.mustExecute(text, nil)
	}
}

// outcomeOf runs any statement, and gives its rows or its error.
func (c client) outcomeOf(text string) string {
	st, err := c.Prepare(c.t.Context(), text)
	if err == nil && st.IsUpdate() {
		if _, err = st.Execute(c.t.Context(), nil); err == nil {
			return "ok"
		}
	}
	var q *engine.Query
	if err == nil {
		q, err = st.Query(c.t.Context(), nil)
	}
	if err != nil {
		return err.Error()
	}
	rows, err := collect(c.t.Context(), q)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(rowsOf(rows))
}

// expectInTurn takes statements, each followed by its rows or by a part of its error.
func (c client) expectInTurn(pairs ...string) {
	c.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got, want := c.outcomeOf(pairs[i]), pairs[i+1]
		if isExact := want == "ok" || want[0] == '['; got != want && (isExact || !strings.Contains(got, want)) {
			c.t.Errorf("%s\n got: %s\nwant: %s", pairs[i], got, want)
		}
	}
}

func TestNamesAcrossCatalogs(t *testing.T) {
	_, c := twoCatalogs(t)
	c.expectInTurn(
		"SHOW CATALOGS", "[[lake] [paimon]]",
		"SHOW CATALOGS LIKE 'l%'", "[[lake]]",
		"SELECT paimon.shop.t.v, lake.shop.t.v FROM shop.t JOIN LAKE.shop.t USING (id)", "[[paimon lake]]",
		"SELECT * FROM lake.shop.v UNION ALL SELECT * FROM shop.v ORDER BY 1", "[[lake lake] [paimon paimon]]",
		"SELECT * FROM lack.shop.t", `catalog "lack" not found; did you mean "lake"?`,
		"CREATE DATABASE lake.only", "ok",
		"SHOW DATABASES IN lake", "[[default] [only] [shop]]",
		"SHOW DATABASES", "[[default] [shop]]",
		"CREATE TABLE lake.only.like LIKE shop.t", "ok",
		"ALTER TABLE lake.only.like ADD COLUMN w INT", "ok",
		"ALTER TABLE lake.only.like RENAME TO shop.wide", "ok",
		"ALTER TABLE lake.shop.wide RENAME TO paimon.shop.wide", `cannot be renamed into catalog "paimon"`,
		"SHOW TABLES IN lake.shop", "[[b] [t] [v] [wide]]",
		"SELECT table_catalog, count(*) FROM lake.information_schema.columns WHERE table_name = 'wide' GROUP BY 1", "[[lake 3]]",
		"SELECT count(*) FROM information_schema.columns WHERE table_name = 'wide'", "[[0]]",
		"SHOW CREATE VIEW lake.shop.v", "CREATE VIEW `lake`.`shop`.`v` AS",
		"CREATE OR REPLACE TABLE lake.shop.wide AS SELECT * FROM shop.t", "ok",
		"CREATE OR REPLACE VIEW shop.v AS SELECT * FROM lake.shop.v", "ok",
		"SELECT * FROM shop.v", "[[lake lake]]",
		"CREATE OR REPLACE VIEW lake.shop.v AS SELECT * FROM paimon.shop.v", "reads itself",
		"CALL lake.sys.create_tag('shop.t', 'a')", "ok",
		"CALL sys.create_tag('lake.shop.t', 'b')", "ok",
		"CALL lake.sys.create_tag('t', 'c')", "needs a database",
		"SELECT (SELECT count(*) FROM lake.shop.`t$tags`), (SELECT count(*) FROM shop.`t$tags`)", "[[2 0]]",
		"USE lake.shop", "ok",
		"SELECT current_catalog(), current_schema(), v FROM wide", "[[lake shop paimon]]",
		"DROP TABLE wide", "ok",
		"USE paimon.only", "not found",
		"USE CATALOG paimon", "ok",
		"SELECT current_catalog(), current_schema()", "[[paimon default]]",
		"USE lake", "ok",
		"DROP DATABASE shop CASCADE", "ok",
		"SELECT v FROM paimon.shop.t", "[[paimon]]",
	)
}

func TestWritesAcrossCatalogs(t *testing.T) {
	_, c := twoCatalogs(t)
	c.expectInTurn(
		"INSERT INTO lake.shop.t SELECT id + 1, v FROM shop.t", "ok",
		"MERGE INTO shop.t a USING lake.shop.t b ON a.id = b.id WHEN MATCHED THEN UPDATE SET v = b.v || '!' WHEN NOT MATCHED THEN INSERT *", "ok",
		"SELECT * FROM shop.t ORDER BY id", "[[1 lake!] [2 paimon]]",
		"DELETE FROM lake.shop.t WHERE v IN (SELECT v FROM shop.t)", "ok",
		"SELECT * FROM lake.shop.t", "[[1 lake]]",
		"INSERT INTO shop.b SELECT 2, data FROM lake.shop.b", "ok",
		"INSERT INTO lake.shop.b SELECT 2, data FROM shop.b WHERE id = 1", "ok",
		"INSERT INTO shop.b SELECT 3, blob_from_descriptor(blob_descriptor(data)) FROM lake.shop.b WHERE id = 1", "ok",
		"SELECT id, CAST(CAST(data AS BYTES) AS STRING) FROM lake.shop.b ORDER BY id", "[[1 lake] [2 paimon]]",
		"CREATE TABLE lake.shop.links (data BLOB) WITH ('blob-view-field' = 'data')", "ok",
		"INSERT INTO lake.shop.links VALUES (blob_view('shop.b', 'data', 0))", `cannot lead into catalog "paimon"`,
		"INSERT INTO lake.shop.links VALUES (blob_view('lake.shop.b', 'data', 0))", "ok",
		"SELECT CAST(CAST(data AS BYTES) AS STRING) FROM lake.shop.links", "[[lake]]",
		"DROP DATABASE lake.shop CASCADE", "ok",
		"SELECT id, CAST(CAST(data AS BYTES) AS STRING) FROM shop.b ORDER BY id", "[[1 paimon] [2 lake] [3 lake]]",
	)
}

func TestPinsKeepCatalogsApart(t *testing.T) {
	_, c := twoCatalogs(t)
	c.runAll("ALTER TABLE lake.shop.t ADD COLUMN w INT; INSERT INTO lake.shop.t VALUES (2, 'second', 7)")
	const text = "SELECT (SELECT count(*) FROM shop.t), (SELECT max(w) FROM lake.shop.t)"
	q := c.mustPlan(text)
	defer q.Close()
	basis := q.Basis(1)
	c.runAll(`INSERT INTO shop.t VALUES (5, 'late'); INSERT INTO lake.shop.t VALUES (5, 'late', 9);
		ALTER TABLE lake.shop.t DROP COLUMN w`)
	ctx := basis.Context(t.Context())
	st, err := c.Prepare(ctx, text)
	if err != nil {
		t.Fatal(err)
	}
	again, err := st.Query(ctx, nil)
	if err != nil {
		t.Fatal(err)
	}
	if rows, err := collect(ctx, again); err != nil || fmt.Sprint(rowsOf(rows)) != "[[1 7]]" {
		t.Errorf("planned again, the query gives %v (%v)", rowsOf(rows), err)
	}
}

func TestGrantsStayInTheirCatalog(t *testing.T) {
	e, admin := twoCatalogs(t)
	admin.runAll("CREATE VIEW shop.across AS SELECT v FROM lake.shop.t")
	as := func(grants ...string) client {
		user := &auth.Principal{Name: "ada"}
		for _, text := range grants {
			grant, err := auth.ParseGrant(text)
			if err != nil {
				t.Fatal(err)
			}
			user.Grants = append(user.Grants, grant)
		}
		return client{Session: e.NewSession(user), t: t}
	}
	for _, grant := range []string{"write:*", "write:shop.*", "write:paimon.*.*"} {
		c := as(grant, "write:lake.*")
		for _, text := range []string{
			"SELECT * FROM @.shop.t", "SHOW DATABASES IN @", "SHOW TABLES IN @.shop", "USE CATALOG @", "USE @", "USE @.shop",
			"SELECT * FROM @.information_schema.tables", "DESCRIBE @.shop.t", "SHOW CREATE TABLE @.shop.t", "CREATE DATABASE @.new",
			"INSERT INTO @.shop.t VALUES (1, 'x')", "CREATE TABLE shop.copy LIKE @.shop.t", "ALTER TABLE shop.t RENAME TO @.shop.u",
			"CALL @.sys.compact('shop.t')", "CALL sys.compact('@.shop.t')", "DROP VIEW @.shop.v", "DROP DATABASE @.shop CASCADE",
			"SELECT blob_view('@.shop.b', 'data', 0)",
		} {
			hidden, missing := c.outcomeOf(strings.ReplaceAll(text, "@", "lake")), c.outcomeOf(strings.ReplaceAll(text, "@", "void"))
			if !strings.Contains(missing, "not found") || hidden != strings.ReplaceAll(missing, "void", "lake") {
				t.Errorf("under %s, %s gives %q for a hidden catalog, and %q for a missing one", grant, text, hidden, missing)
			}
		}
		c.expectInTurn("SHOW CATALOGS", "[[paimon]]", "SELECT v FROM shop.t", "[[paimon]]",
			"SELECT * FROM shop.across", "no grant for", "SHOW CREATE VIEW shop.across", "no grant for")
	}
	as("read:lake.shop.t", "write:shop.t").expectInTurn(
		"SHOW CATALOGS", "[[lake] [paimon]]",
		"SHOW TABLES IN lake.shop", "[[t]]",
		"SELECT v FROM lake.shop.t", "[[lake]]",
		"INSERT INTO lake.shop.t VALUES (1, 'x')", "needs the grant write:lake.shop.t",
		"DROP TABLE lake.shop.t", "needs the grant write:lake.shop.t",
	)
	as("write:lake.*.*").expectInTurn(
		"SHOW DATABASES", "[[default]]",
		"SELECT v FROM shop.t", "not found",
		"CREATE DATABASE new", "needs the grant write:new.*",
		"CREATE DATABASE lake.new", "ok",
	)
	copying := fmt.Sprintf("INSERT INTO shop.b VALUES (2, blob_from_descriptor(X'%x'))",
		admin.mustQuery("SELECT blob_descriptor(data) FROM lake.shop.b")[0][0])
	for _, other := range []string{"read:shop.b", "read:lake.shop.t"} {
		if _, err := as("write:*", other).execute(copying, nil); fault.KindOf(err) != fault.NotFound {
			t.Errorf("under %s, a descriptor into lake.shop.b gives %v", other, err)
		}
	}
	as("write:shop.b", "read:lake.shop.b").expectInTurn(copying, "ok")
}
