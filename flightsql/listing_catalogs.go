package flightsql

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
)

// catalogPatience is how long a listing of all catalogs waits for the databases of one that is not the current.
const catalogPatience = 3 * time.Second

// databaseLister returns a listing's rows about one database.
type databaseLister func(ctx context.Context, in catalog.Catalog, database string) ([]row, error)

// listDatabases lists the databases that pass the filters; a nil filter passes all. The current
// catalog comes first, since ADBC takes the first table that it finds. Unless the filter names
// it, any other catalog that fails is left out.
func (s *service) listDatabases(ctx context.Context, name, pattern *string, list databaseLister) ([]row, error) {
	main := s.plainSession(ctx).Catalog()
	if name != nil {
		in, err := main.In(*name)
		if err != nil || in.Name() != *name {
			return nil, nil //nolint:nilerr // a filter that matches nothing
		}
		return listCatalog(ctx, ctx, in, pattern, list)
	}
	current := currentCatalog(ctx, main)
	others := slices.DeleteFunc(main.All(), func(c catalog.Catalog) bool { return c.Name() == current.Name() })
	slices.SortFunc(others, func(a, b catalog.Catalog) int { return strings.Compare(a.Name(), b.Name()) })
	rows := make([][]row, 1+len(others))
	var group sync.WaitGroup
	for i, in := range others {
		group.Go(func() {
			patient, cancel := context.WithTimeout(ctx, catalogPatience)
			defer cancel()
			var err error
			if rows[1+i], err = listCatalog(ctx, patient, in, pattern, list); err != nil && ctx.Err() == nil {
				slog.Warn("leaving a catalog out of a listing", "catalog", in.Name(), "error", err)
			}
		})
	}
	var err error
	rows[0], err = listCatalog(ctx, ctx, current, pattern, list)
	group.Wait()
	if err != nil {
		return nil, err
	}
	return slices.Concat(rows...), ctx.Err()
}

// currentCatalog returns the catalog that a call's session or header names, or else main.
func currentCatalog(ctx context.Context, main catalog.Catalog) catalog.Catalog {
	if current, err := main.In(callSettings(ctx)[catalogOption]); err == nil {
		return current
	}
	return main
}

// listCatalog asks for the names of the databases under first.
func listCatalog(ctx, first context.Context, in catalog.Catalog, pattern *string, list databaseLister) (rows []row, err error) {
	defer fault.Recover(&err)
	databases, err := in.Databases(first)
	if err == nil {
		databases, err = matching(databases, pattern)
	}
	if err != nil {
		return nil, err
	}
	for _, database := range databases {
		more, err := list(ctx, in, database)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}
