package flightsql

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"
)

func (c client) flights(criteria string) ([]*flight.FlightInfo, error) {
	return receiveAll(must(c.Client.Client.ListFlights(c.ctx, &flight.Criteria{Expression: []byte(criteria)})))
}

func TestListFlights(t *testing.T) {
	server := startServer(t)
	c := server.connect()
	c.update("CREATE DATABASE shop", "CREATE TABLE bad (id INT)", "CREATE TABLE shop.orders (id INT)",
		`CREATE TABLE shop."a""; --" (id INT)`, "CREATE VIEW shop.one AS SELECT 1 AS n")
	if err := os.WriteFile(filepath.Join(server.dir, "default.db/bad/schema/schema-0"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	for criteria, want := range map[string]string{
		"":            `[[default bad] [shop a"; --] [shop one] [shop orders]]`,
		"default":     "[[default bad]]",
		"shop.orders": "[[shop orders]]",
		"%.o%":        "[[shop one] [shop orders]]",
		"nowhere":     "[]",
	} {
		var paths [][]string
		for _, info := range must(c.flights(criteria)) {
			paths = append(paths, info.FlightDescriptor.Path)
		}
		if got := fmt.Sprint(paths); got != want {
			t.Errorf("%q lists %s, want %s", criteria, got, want)
		}
	}
	expectStatus(t, errorOf(c.flights("\xff")), codes.InvalidArgument, "criteria")

	shop := must(c.flights("shop"))
	c.update(`INSERT INTO shop."a""; --" VALUES (7)`, "INSERT INTO shop.orders VALUES (8)")
	for i, want := range []string{"7", "1", "8"} {
		c.expect(shop[i], want)
		c.expect(must(c.Client.Client.GetFlightInfo(c.ctx, shop[i].FlightDescriptor)), want)
	}
}
