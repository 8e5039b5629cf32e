// Package demo builds the tables of `flightd serve --demo`, through SQL.
package demo

import (
	"context"
	"fmt"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// table is made by one statement, and filled by one commit for each batch.
type table struct {
	name, create, insert string
	commits              func() ([]*vector.Batch, error)
}

// Build makes the database demo. It leaves a table that exists as it is.
func Build(ctx context.Context, e *engine.Engine) error {
	session := e.NewSession(auth.Everyone)
	if err := execute(ctx, session, "CREATE DATABASE IF NOT EXISTS demo", nil); err != nil {
		return fmt.Errorf("building the demo: %w", err)
	}
	for _, t := range []table{orders, images} {
		if err := t.build(ctx, session); err != nil {
			return fmt.Errorf("building %s: %w", t.name, err)
		}
	}
	return nil
}

func (t table) build(ctx context.Context, session *engine.Session) error {
	commits, err := t.commits()
	if err != nil {
		return err
	}
	if err := execute(ctx, session, t.create, nil); fault.KindOf(err) == fault.Exists {
		return nil
	} else if err != nil {
		return err
	}
	for _, rows := range commits {
		if err := execute(ctx, session, t.insert, rows); err != nil {
			return err
		}
	}
	return nil
}

func execute(ctx context.Context, session *engine.Session, text string, params *vector.Batch) error {
	statement, err := session.Prepare(ctx, text)
	if err == nil {
		_, err = statement.Execute(ctx, params)
	}
	return err
}

// Instructions says how to query the demo on the server at address. The Python
// is not indented, so that it can be pasted.
func Instructions(address string) string {
	return fmt.Sprintf(`
The tables demo.orders (a primary key, with upserts) and demo.images (blobs) are ready.

# Python: pip install adbc-driver-flightsql pyarrow
import adbc_driver_flightsql.dbapi as flightsql
with flightsql.connect("grpc://%[1]s", autocommit=True) as connection, connection.cursor() as cursor:
    cursor.execute("SELECT status, count(*) AS orders, sum(amount) AS total FROM demo.orders GROUP BY status")
    print(cursor.fetch_arrow_table())

JDBC:  jdbc:arrow-flight-sql://%[1]s/?useEncryption=false
Shell: flightd sql --server grpc://%[1]s -c "SELECT * FROM demo.images"
`, address)
}
