package main

import (
	"github.com/flightd/flightd/flightsql"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/paimon"
)

// prime does the set-up that libraries leave to their first use. A server has time for
// it while it waits for a client.
func prime() {
	flightsql.Prime()
	paimon.Prime()
	parquet.Prime()
}
