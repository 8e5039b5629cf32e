package flightsql

import (
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"github.com/flightd/flightd/internal/fault"
)

// ListFlights describes tables and views: all, or those that the criteria name as
// "database" or "database.table", with a LIKE pattern for each. It opens no
// snapshot, so a ticket is SQL text, and reads the table as it is when fetched.
func (s *service) ListFlights(criteria *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	if !utf8.Valid(criteria.Expression) {
		return fault.Invalidf("expected criteria such as shop or shop.order%%, in UTF-8")
	}
	wanted := &pb.CommandGetTables{IncludeSchema: true}
	database, table, _ := strings.Cut(string(criteria.Expression), ".")
	if database != "" {
		wanted.DbSchemaFilterPattern = &database
	}
	if table != "" {
		wanted.TableNameFilterPattern = &table
	}
	return s.list(stream.Context(), wanted, func(rows []row) error {
		for _, r := range rows {
			database, table, schema := r[1].(string), r[2].(string), r[4].(string)
			if err := stream.Send(tableFlight(database, table, []byte(schema))); err != nil {
				return err
			}
		}
		return nil
	})
}

func tableFlight(database, table string, schema []byte) *flight.FlightInfo {
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	ticket := &flight.Ticket{Ticket: []byte("SELECT * FROM " + quote(database) + "." + quote(table))}
	return &flight.FlightInfo{
		FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{database, table}},
		Schema:           schema,
		Endpoint:         []*flight.FlightEndpoint{{Ticket: ticket}},
		TotalRecords:     -1,
		TotalBytes:       -1,
	}
}
