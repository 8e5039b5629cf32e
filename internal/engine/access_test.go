package engine_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// The access decision of every statement. The user always has write:shop.mine, and the
// statements of each list run in order.
var (
	// Anyone may run these, and sees only their own.
	openStatements = []string{
		"SHOW DATABASES", "SHOW TABLES IN shop", "SHOW VIEWS IN shop", "SHOW FUNCTIONS LIKE 'abs'",
		"SELECT * FROM information_schema.schemata", "SELECT * FROM information_schema.tables",
		"SELECT * FROM information_schema.columns", "SELECT * FROM information_schema.views",
		"SELECT * FROM information_schema.key_column_usage", "SELECT * FROM information_schema.table_constraints",
		"SET 'blob-as-descriptor' = 'true'", "RESET", "USE shop",
	}
	// These need read:vault.* and read:shop.secret*.
	readStatements = []string{
		"SELECT * FROM shop.secret", "SELECT * FROM SHOP.SECRET", "SELECT * FROM vault.gold", "SELECT * FROM shop.secret_view",
		"SELECT * FROM shop.mine WHERE id IN (SELECT id FROM shop.secret)", "SELECT * FROM shop.secret VERSION AS OF 1",
		"SELECT count(*) FROM shop.`secret$files`", "SELECT * FROM shop.`secret$branch_dev`",
		"SELECT count(*) FROM shop.`Secret$branch_dev$schemas`", "SELECT * FROM shop.secret /*+ OPTIONS('branch' = 'dev') */",
		"SELECT * FROM paimon_incremental_query('shop.secret', 0, 1)", "SELECT * FROM paimon_incremental_to_auto_tag('shop.secret', '2024-01-01')",
		"SELECT * FROM paimon_incremental_between_timestamp('shop.secret$binlog', 0, 1)", "SELECT * FROM shop.`secret$audit_log`",
		"SELECT * FROM paimon_diff('shop.secret', 0, 1)",
		"EXPLAIN SELECT * FROM paimon_follow('shop.secret')", "SELECT * FROM paimon_follow('shop.secret$branch_dev', 0) LIMIT 0",
		"EXPLAIN SELECT * FROM shop.secret", "EXPLAIN ANALYZE SELECT * FROM shop.secret",
		"DESCRIBE shop.secret", "DESCRIBE SELECT * FROM shop.secret", "SHOW COLUMNS FROM shop.secret",
		"SHOW CREATE TABLE shop.secret", "SHOW CREATE TABLE shop.secret_view", "SHOW CREATE VIEW shop.secret_view",
		"SHOW TABLES IN vault", "SHOW VIEWS IN vault", "USE vault",
		"INSERT INTO shop.mine SELECT * FROM shop.secret", "DELETE FROM shop.mine USING shop.secret WHERE mine.id = secret.id",
		"MERGE INTO shop.mine m USING shop.secret s ON m.id = s.id WHEN MATCHED THEN DELETE",
		"CREATE OR REPLACE TABLE shop.mine LIKE shop.secret", "CREATE OR REPLACE TABLE shop.mine AS SELECT * FROM shop.secret",
	}
	// These need to write them.
	writeStatements = []string{
		"INSERT INTO shop.secret VALUES (3, 'c')", "INSERT INTO SHOP.SECRET VALUES (4, 'd')",
		"INSERT INTO shop.`secret$branch_dev` VALUES (3, 'c')", "INSERT OVERWRITE shop.secret VALUES (5, 'e')",
		"EXPLAIN INSERT INTO shop.secret VALUES (3, 'c')", "EXPLAIN DELETE FROM shop.secret",
		"UPDATE shop.secret SET v = 'x'", "DELETE FROM shop.secret WHERE id = 1",
		"MERGE INTO shop.secret s USING shop.mine m ON m.id = s.id WHEN NOT MATCHED THEN INSERT *", "TRUNCATE TABLE shop.secret",
		"CALL sys.compact('shop.secret')", "CALL sys.remove_orphan_files('shop.secret', dry_run => true)",
		"CALL sys.create_tag('shop.secret', 'a')", "CALL sys.create_tag_from_timestamp('shop.secret', 'b', 1)",
		"CALL sys.replace_tag('shop.secret', 'first', 1)", "CALL sys.rename_tag('shop.secret', 'b', 'c')",
		"CALL sys.delete_tag('shop.secret', 'c')", "ALTER TABLE shop.secret CREATE TAG d",
		"CALL sys.create_branch('shop.secret', 'other')", "CALL sys.rollback_to_timestamp('shop.secret', 9999999999999)",
		"CALL sys.rollback('shop.secret', '2')", "CALL sys.rollback_to('shop.secret', 'first')",
		"CALL sys.fast_forward('shop.secret', 'dev')", "CALL sys.delete_branch('shop.secret', 'dev')",
		"CALL sys.expire_snapshots('shop.secret', 10)", "CALL sys.expire_changelogs('shop.secret')",
		"CALL sys.reset_consumer('shop.secret', 'job', 1)", "CALL sys.acknowledge('shop.secret', 'job', 1)",
		"CALL sys.clear_consumers('shop.secret')",
		"ALTER TABLE shop.secret ADD COLUMN w INT", "ALTER TABLE shop.secret SET ('owner' = 'me')",
		"ALTER TABLE vault.gold DROP PARTITION (p = 'a')",
		"CREATE OR REPLACE VIEW shop.secret_view AS SELECT 1 AS one", "DROP VIEW shop.secret_view",
		"CREATE TABLE IF NOT EXISTS shop.secret (id INT)", "CREATE OR REPLACE TABLE shop.secret (id INT)",
		"CREATE OR REPLACE TABLE shop.secret AS SELECT 1 AS id", "CREATE TABLE vault.copy LIKE shop.mine",
		"CREATE VIEW vault.v AS SELECT 1 AS one", "ALTER TABLE shop.secret RENAME TO vault.moved",
		"ALTER TABLE shop.mine RENAME TO shop.secret", "DROP TABLE shop.secret",
		"DROP DATABASE vault CASCADE", "CREATE DATABASE vault", "DROP DATABASE vault",
	}
	// These need no table's grant, and reach only the user's own uploads or, unless the user is an admin, statements.
	// interop/test_access.py tries them on another's.
	ownStatements = []string{"SELECT * FROM sys.queries", "CALL sys.cancel_query(1)", "CALL sys.discard_uploads()"}
	// These fail for everyone, and must not say more for what is hidden.
	mistakes = []string{
		"SELECT * FROM shop.secrt", "SELECT * FROM vaul.gold", "USE vaul", "SHOW CREATE VIEW shop.secret_vie",
		"SHOW CREATE VIEW shop.secret", "DROP VIEW shop.secret", "DROP TABLE shop.secret_view", "DROP TABLE shop.secrt",
		"INSERT INTO shop.secret_view VALUES (1)", "SELECT * FROM shop.`secret$branch_no`", "SELECT * FROM shop.`secret$no`",
		"SELECT no FROM shop.secret", "DROP DATABASE shop", "CREATE TABLE shop.SECRET (id INT)", "CREATE DATABASE VAULT",
		"ALTER TABLE shop.secret RENAME TO shop.mine", "CALL sys.compact('shop.*')", "CALL sys.remove_orphan_files('vault.*')",
	}
)

func (c client) as(grants string) client {
	user := &auth.Principal{Name: "ada"}
	for text := range strings.FieldsSeq(grants) {
		g, err := auth.ParseGrant(text)
		if err != nil {
			c.t.Fatal(err)
		}
		user.Grants = append(user.Grants, g)
	}
	c.Session = c.As(user)
	return c
}

// answer runs any statement, and returns all that its user learns.
func (c client) answer(text string) (string, error) {
	st, err := c.Prepare(c.t.Context(), text)
	if err != nil {
		return "", err
	}
	if st.IsUpdate() {
		rows, err := st.Execute(c.t.Context(), nil)
		return fmt.Sprint(rows), err
	}
	q, err := st.Query(c.t.Context(), nil)
	if err != nil {
		return "", err
	}
	b, err := collect(c.t.Context(), q)
	return fmt.Sprint(rowsOf(b)), err
}

func (c client) mustAnswer(statements ...string) {
	c.t.Helper()
	for _, text := range statements {
		if _, err := c.answer(text); err != nil {
			c.t.Fatalf("%s: %v", text, err)
		}
	}
}

// files returns the warehouse's files outside shop.mine, with their contents.
func (c client) files() map[string]string {
	root, files := os.DirFS(strings.TrimPrefix(c.fs.URI("."), "file:")), map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if name == "shop.db/mine" {
			return fs.SkipDir
		} else if err != nil || d.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		files[name] = string(data)
		return err
	})
	if err != nil || len(files) == 0 {
		c.t.Fatalf("%d files: %v", len(files), err)
	}
	return files
}

func newShop(t *testing.T) client {
	c := newClient(t)
	c.mustAnswer("CREATE DATABASE shop", "CREATE TABLE shop.mine (id INT PRIMARY KEY, v STRING)", "INSERT INTO shop.mine VALUES (1, 'm')")
	return c
}

func newShopWithSecrets(t *testing.T) client {
	c := newShop(t)
	c.mustAnswer("CREATE TABLE shop.secret (id INT PRIMARY KEY, v STRING) WITH ('write-only' = 'true')",
		"INSERT INTO shop.secret VALUES (1, 'a')", "CALL sys.create_tag('shop.secret', 'first')",
		"CALL sys.create_branch('shop.secret', 'dev', 'first')", "CREATE VIEW shop.secret_view AS SELECT * FROM secret",
		"CREATE DATABASE vault", "CREATE TABLE vault.gold (p STRING, v INT) PARTITIONED BY (p) WITH ('write-only' = 'true')",
		"INSERT INTO vault.gold VALUES ('a', 1)")
	return c
}

func TestEveryStatementHasAnAccessDecision(t *testing.T) {
	covered := map[string]bool{}
	for _, text := range slices.Concat(openStatements, ownStatements, readStatements, writeStatements) {
		tree, _, err := sql.Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		covered[reflect.TypeOf(tree).Elem().Name()] = true
		if call, ok := tree.(*sql.CallProcedure); ok {
			covered[call.Name[len(call.Name)-1].Name] = true
		}
	}
	wanted := slices.Collect(maps.Keys(engine.Procedures))
	sources, _ := filepath.Glob("../sql/*.go")
	for _, name := range sources {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`func \(\*(\w+)\) statement\(\)`).FindAllSubmatch(source, -1) {
			wanted = append(wanted, string(match[1]))
		}
	}
	if !slices.Contains(wanted, "Query") {
		t.Fatal("found no statement types")
	}
	for _, name := range wanted {
		if !covered[name] {
			t.Errorf("%s is in none of the lists of access_test.go", name)
		}
	}
}

func TestHiddenIsLikeMissing(t *testing.T) {
	with, without := newShopWithSecrets(t).as("write:shop.mine"), newShop(t).as("write:shop.mine")
	before := with.files()
	lenient := []string{"DROP TABLE IF EXISTS shop.secret", "DROP VIEW IF EXISTS shop.secret_view", "DROP DATABASE IF EXISTS vault"}
	allowed := slices.Concat(openStatements, lenient)
	for _, text := range slices.Concat(allowed, readStatements, writeStatements, mistakes) {
		got, err := with.answer(text)
		want, wantErr := without.answer(text)
		if got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) || fault.KindOf(err) != fault.KindOf(wantErr) {
			t.Errorf("%s\nhidden:  %s %v\nmissing: %s %v", text, got, err, want, wantErr)
		}
		if kind := fault.KindOf(err); slices.Contains(allowed, text) != (err == nil) ||
			err != nil && kind != fault.NotFound && kind != fault.Denied {
			t.Errorf("%s: %v", text, err)
		}
	}
	if !maps.Equal(before, with.files()) {
		t.Error("files changed")
	}
}

func TestReadersReadAndWritersWrite(t *testing.T) {
	admin := newShopWithSecrets(t)
	const secrets = "write:shop.mine read:shop.secret read:shop.secret_view read:vault.*"
	before := admin.files()
	for _, grants := range []string{secrets, "write:shop.mine read:*"} {
		reader := admin.as(grants)
		for _, text := range writeStatements {
			if _, err := reader.answer(text); fault.KindOf(err) != fault.Denied {
				t.Errorf("%s under %s: %v", text, grants, err)
			}
		}
		reader.mustAnswer(readStatements...)
	}
	if !maps.Equal(before, admin.files()) {
		t.Error("files changed")
	}
	admin.as(strings.ReplaceAll(secrets, "read:", "write:")).mustAnswer(writeStatements...)
}

func TestViewsNeedWhatTheyRead(t *testing.T) {
	admin := newShopWithSecrets(t)
	admin.mustAnswer("CREATE VIEW shop.report AS SELECT id FROM secret_view")
	uses := []string{
		"SELECT * FROM shop.report", "EXPLAIN SELECT * FROM shop.report", "DESCRIBE shop.report",
		"SHOW CREATE VIEW shop.report", "SHOW CREATE TABLE shop.report", "CREATE VIEW lab.v AS SELECT * FROM shop.report",
	}
	admin.mustAnswer("CREATE DATABASE lab")
	for _, more := range []string{"", "read:shop.secret", "read:shop.secret_view"} {
		user := admin.as("write:lab.* read:shop.report " + more)
		for _, text := range uses {
			if _, err := user.answer(text); fault.KindOf(err) != fault.Denied || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s with %s: %v", text, more, err)
			}
		}
		checkRows(t, more, user.mustQuery("SELECT table_name FROM information_schema.views WHERE view_definition IS NOT NULL "+
			"UNION ALL SELECT column_name FROM information_schema.columns WHERE table_name = 'report'"), nil)
	}
	admin.as("write:lab.* read:shop.report read:shop.secret read:shop.secret_view").mustAnswer(uses...)
}

// Another engine can make names that differ only by case.
func TestGrantsFollowTheStoredSpelling(t *testing.T) {
	admin := newShopWithSecrets(t)
	if exists, _ := admin.fs.Exists(t.Context(), "shop.db/MINE"); exists {
		t.Skip("the file system ignores case")
	}
	if err := admin.fs.MoveDir(t.Context(), "shop.db/secret", "shop.db/MINE"); err != nil {
		t.Fatal(err)
	}
	before := admin.files()
	user := admin.as("write:shop.mine write:shop.SECRET_VIEW write:VAULT.*")
	for _, name := range []string{"mine", "MINE", "Mine"} {
		checkRows(t, name, user.mustQuery("SELECT v FROM shop."+name), [][]types.Value{{"m"}})
	}
	user.mustAnswer("INSERT INTO shop.MINE VALUES (2, 'n')", "DROP TABLE shop.MINE")
	for _, text := range []string{
		"SELECT * FROM shop.mine", "SELECT * FROM shop.`mine$branch_x`", "DROP TABLE shop.mine", "CREATE TABLE shop.mine (id INT)",
		"CREATE OR REPLACE TABLE shop.mine (id INT)", "CREATE OR REPLACE VIEW shop.SECRET_VIEW AS SELECT 1 AS one",
		"DROP VIEW shop.SECRET_VIEW", "SELECT * FROM VAULT.gold", "CREATE DATABASE VAULT", "DROP DATABASE VAULT CASCADE",
	} {
		if _, err := user.answer(text); err == nil || regexp.MustCompile("MINE|secret_view|vault").MatchString(err.Error()) {
			t.Errorf("%s: %v", text, err)
		}
	}
	if !maps.Equal(before, admin.files()) {
		t.Error("files changed")
	}
}

func TestAWriterStaysInsideItsTable(t *testing.T) {
	admin := newShopWithSecrets(t)
	before, user := admin.files(), admin.as("write:shop.mine")
	var refused []string
	for _, option := range []string{
		"'data-file.path-directory' = '../secret'", "'data-file.path-directory' = 'file:/secret'", "'branch' = 'x/../../../secret'",
		"'data-file.external-paths' = 'file:/secret'", "'global-index.external-path' = 'file:/secret'",
		"'data-file.prefix' = '../../secret/x'", "'changelog-file.prefix' = '../../secret/x'",
	} {
		refused = append(refused, "CREATE OR REPLACE TABLE shop.mine (id INT) WITH ("+option+")",
			"ALTER TABLE shop.mine SET ("+option+")", "SELECT * FROM shop.mine /*+ OPTIONS("+option+") */")
	}
	const branch, tag = "x/../../../secret", "x/../../../secret/tag/tag-first"
	for _, text := range append(refused,
		"SELECT * FROM shop.`mine/../secret`", "SELECT * FROM shop.`mine$branch_"+branch+"`", "SELECT * FROM shop.`mine$/../secret`",
		"SELECT * FROM shop.mine VERSION AS OF '"+tag+"'", "SELECT * FROM shop.mine /*+ OPTIONS('path' = '../secret') */",
		"CALL sys.create_tag('shop.mine', '"+tag+"')", "CALL sys.delete_tag('shop.mine', '"+tag+"')",
		"ALTER TABLE shop.mine DELETE TAG `"+tag+"`", "CALL sys.rename_tag('shop.mine', '"+tag+"', 'x')",
		"CALL sys.rollback('shop.mine', '"+tag+"')", "CALL sys.create_branch('shop.mine', 'b', '"+tag+"')",
		"CALL sys.create_branch('shop.mine', '"+branch+"')", "CALL sys.delete_branch('shop.mine', '"+branch+"')",
		"CALL sys.fast_forward('shop.mine', '"+branch+"')",
	) {
		if got, err := user.answer(text); err == nil {
			t.Errorf("%s: %s", text, got)
		}
	}
	user.mustAnswer("CREATE OR REPLACE TABLE shop.mine (`../..` STRING, v STRING) PARTITIONED BY (`../..`) WITH ('path' = '"+
		admin.fs.URI("shop.db/secret")+"', 'partition.default-name' = '/../../secret')",
		"ALTER TABLE shop.mine SET ('scan.fallback-branch' = 'main')",
		"INSERT INTO shop.mine VALUES ('/../../secret', 'm'), (NULL, 'm')", "CALL sys.compact('shop.mine')")
	checkRows(t, "partitions", user.mustQuery("SELECT v FROM shop.mine"), [][]types.Value{{"m"}, {"m"}})
	if !maps.Equal(before, admin.files()) {
		t.Error("files changed")
	}
}

// Neither a descriptor nor the engine's own reference is followed when a user sends it.
func TestBlobBytesAreNotFollowed(t *testing.T) {
	admin := newShop(t)
	admin.mustAnswer("CREATE TABLE shop.secret (id INT, b BLOB)", "INSERT INTO shop.secret VALUES (1, 'gold')",
		"CREATE OR REPLACE TABLE shop.mine (id INT, b BLOB) WITH ('blob-as-descriptor' = 'true')")
	descriptor := admin.mustQuery("SELECT blob_descriptor(b) FROM shop.secret")[0][0].(string)
	user := admin.as("write:shop.mine")
	for first := range 3 {
		sent := [][]types.Value{{string(rune(first)) + descriptor[1:]}}
		user.mustExecute("INSERT OVERWRITE shop.mine VALUES (1, ?)", batchOf(sent, types.BytesType))
		checkRows(t, "payload", user.mustQuery("SELECT b FROM shop.mine /*+ OPTIONS('blob-as-descriptor' = 'false') */"), sent)
	}
}
