package stores

import (
	"context"
	"maps"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/restclient"
)

func openREST(ctx context.Context, name string, options Options, shared *cache.Cache) (catalog.Store, error) {
	named := maps.Clone(options)
	maps.DeleteFunc(named, func(key, _ string) bool {
		return strings.HasPrefix(key, "header.") || strings.HasPrefix(key, "table-default.")
	})
	if err := named.check(append(restclient.OptionNames(), catalog.LocationsOption, "data-token.enabled")...); err != nil {
		return nil, err
	}
	store, err := catalog.NewREST(ctx, name, options, shared)
	if err != nil {
		return nil, err
	}
	return store, nil
}
