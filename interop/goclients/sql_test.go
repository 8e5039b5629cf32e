package goclients

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc/driver/flightsql"
	"github.com/apache/arrow-adbc/go/adbc/sqldriver"
	_ "github.com/apache/arrow-go/v18/arrow/flight/flightsql/driver" // registers "flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// ADBC's own package would take the name "flightsql" too.
func init() {
	sql.Register("adbc", sqldriver.Driver{Driver: flightsql.NewDriver(memory.DefaultAllocator)})
}

// Each driver's source, from an address, a user and a password.
var sources = map[string]string{
	"adbc":      "uri=grpc://%s;username=%s;password=%s;adbc.flight.sql.rpc.call_header.typed-parameters=false",
	"flightsql": "flightsql://%[2]s:%[3]s@%[1]s?typed-parameters=false",
}

func TestDatabaseSQL(t *testing.T) {
	users, password := filepath.Join(t.TempDir(), "users.json"), rand.Text()
	add := exec.Command(binary, "user", "add", "ada", "--users", users, "--grant", "write:default.*")
	add.Stdin, add.Stderr = strings.NewReader(password), os.Stderr
	check(add.Run())
	for driver, source := range sources {
		t.Run(driver, func(t *testing.T) {
			address := serve(t, "--users", users)
			stranger := must(sql.Open(driver, fmt.Sprintf(source, address, "ada", "wrong")))
			defer stranger.Close()
			if _, err := stranger.Exec("CREATE TABLE t (id INT)"); err == nil || !strings.Contains(err.Error(), "Unauthenticated") {
				t.Errorf("a wrong password gave %v", err)
			}
			db := must(sql.Open(driver, fmt.Sprintf(source, address, "ada", password)))
			defer db.Close()
			useDatabase(t, db)
			// ADBC's closes a statement with its rows, and cannot bind to one that is not prepared.
			if driver == "flightsql" {
				queryWithArguments(t, db)
			}
		})
	}
}

func useDatabase(t *testing.T, db *sql.DB) {
	check(db.Ping())
	must(db.Exec(`CREATE TABLE items (id INT, name STRING, weight DOUBLE, sold BOOLEAN, price DECIMAL(6, 2),
		seen TIMESTAMP(6), PRIMARY KEY (id) NOT ENFORCED)`))
	insert := must(db.Prepare("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)"))
	defer insert.Close()
	for id, name := range []string{"zero", "it's", "two"} {
		result := must(insert.Exec(id, name, 0.5, id > 0, "1.25", "2024-01-02 03:04:05.678901"))
		expect(t, must(result.RowsAffected()), "1")
	}
	expect(t, must(must(db.Exec("UPDATE items SET name = NULL WHERE id > ?", 1)).RowsAffected()), "1")

	var (
		name, price string
		weight      float64
		sold        bool
		seen        time.Time
	)
	lookup := must(db.Prepare("SELECT name, weight, sold, CAST(price AS STRING), seen FROM items WHERE id = ?"))
	check(lookup.QueryRow(1).Scan(&name, &weight, &sold, &price, &seen))
	expect(t, []any{name, weight, sold, price, seen}, "[it's 0.5 true 1.25 2024-01-02 03:04:05.678901 +0000 UTC]")
	expect(t, db.QueryRow("SELECT name FROM items WHERE id = 9").Scan(&name), sql.ErrNoRows.Error())

	var names []sql.NullString
	rows := must(db.Query("SELECT name FROM items ORDER BY id"))
	for rows.Next() {
		names = append(names, sql.NullString{})
		check(rows.Scan(&names[len(names)-1]))
	}
	check(rows.Err())
	expect(t, names, "[{zero true} {it's true} { false}]")

	if _, err := db.Exec("DELETE FROM itmes"); err == nil || !strings.Contains(err.Error(), `did you mean "items"`) {
		t.Errorf("got %v", err)
	}
	if _, err := db.Begin(); err == nil || !strings.Contains(err.Error(), "ransaction") {
		t.Errorf("a transaction gave %v", err)
	}
}

func queryWithArguments(t *testing.T, db *sql.DB) {
	var name string
	check(db.QueryRow("SELECT name FROM items WHERE id = ? AND seen < ?", 1, "2025-01-01").Scan(&name))
	expect(t, name, "it's")
	lookup := must(db.Prepare("SELECT name FROM items WHERE id = ?"))
	defer lookup.Close()
	for id, want := range []string{"zero", "it's"} {
		check(lookup.QueryRow(id).Scan(&name))
		expect(t, name, want)
	}
}
