package flightsql

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
)

// ListFlights describes tables and views: all, or those that the criteria name as
// "database", "database.table" or "catalog.database.table", with a LIKE pattern for
// the database and the table. It opens no snapshot,
// so a ticket is SQL text, and reads the table as it is when fetched.
func (s *service) ListFlights(criteria *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	if !utf8.Valid(criteria.Expression) {
		return fault.Invalidf("expected criteria such as shop or shop.order%%, in UTF-8")
	}
	wanted := &pb.CommandGetTables{IncludeSchema: true}
	main := s.plainSession(stream.Context()).Catalog()
	database, table, _ := strings.Cut(string(criteria.Expression), ".")
	if name := database; strings.Contains(table, ".") && slices.Contains(main.Names(), name) {
		wanted.Catalog = &name
		database, table, _ = strings.Cut(table, ".")
	}
	inMain := currentCatalog(stream.Context(), main).Name() == catalog.Main
	if database != "" {
		wanted.DbSchemaFilterPattern = &database
	}
	if table != "" {
		wanted.TableNameFilterPattern = &table
	}
	return s.list(stream.Context(), wanted, func(rows []row) error {
		for _, r := range rows {
			path, schema := []string{r[0].(string), r[1].(string), r[2].(string)}, r[4].(string)
			if inMain && path[0] == catalog.Main {
				path = path[1:]
			}
			if err := stream.Send(tableFlight(path, []byte(schema))); err != nil {
				return err
			}
		}
		return nil
	})
}

func tableFlight(path []string, schema []byte) *flight.FlightInfo {
	quoted := make([]string, len(path))
	for i, name := range path {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	ticket := &flight.Ticket{Ticket: []byte("SELECT * FROM " + strings.Join(quoted, "."))}
	return &flight.FlightInfo{
		FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: path},
		Schema:           schema,
		Endpoint:         []*flight.FlightEndpoint{{Ticket: ticket}},
		TotalRecords:     -1,
		TotalBytes:       -1,
	}
}
