package main

import (
	"context"
	"net/http"

	"github.com/flightd/flightd/catalog/restserver"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/metrics"
	"github.com/flightd/flightd/internal/web"
)

// serveCatalog adds the REST catalog's routes, which refuse changes once ctx ends.
func serveCatalog(ctx context.Context, routes *web.Server, e *engine.Engine, secure security, m *metrics.Metrics) {
	server := restserver.Server{Engine: e, Draining: ctx.Done()}
	if secure.logins != nil {
		server.Authenticate = countingFailures(secure.logins.CatalogRequest, m)
	}
	routes.HandleWithoutLogin(restserver.Pattern, server)
}

type authenticator = func(*http.Request) (*auth.Principal, error)

func countingFailures(authenticate authenticator, m *metrics.Metrics) authenticator {
	return func(r *http.Request) (*auth.Principal, error) {
		who, err := authenticate(r)
		if fault.KindOf(err) == fault.Unauthenticated {
			m.FailedLogins.Inc()
		}
		return who, err
	}
}
