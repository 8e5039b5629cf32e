package demo

import (
	"math/rand/v2"
	"time"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const orderCount = 10_000

var orders = table{
	name: "demo.orders",
	create: `CREATE TABLE demo.orders (
		id BIGINT, customer STRING, country STRING, status STRING, amount DECIMAL(10, 2), ordered_at TIMESTAMP(3),
		PRIMARY KEY (id) NOT ENFORCED
	) WITH ('bucket' = '2')`,
	insert:  "INSERT INTO demo.orders VALUES (?, ?, ?, ?, ?, ?)",
	commits: orderCommits,
}

var (
	statuses  = []string{"placed", "paid", "shipped", "delivered"}
	customers = []string{"Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Rowan", "Willow"}
	countries = []string{"BR", "CN", "DE", "FR", "IN", "JP", "US"}
)

// orderCommits places every order, and then upserts ever fewer of them, one
// commit for each later status.
func orderCommits() ([]*vector.Batch, error) {
	fields := []types.Field{
		{Type: types.BigIntType}, {Type: types.StringType}, {Type: types.StringType}, {Type: types.StringType},
		{Type: types.DecimalOf(10, 2)}, {Type: types.TimestampOf(3)},
	}
	commits := make([]*vector.Batch, len(statuses))
	for i := range commits {
		commits[i] = vector.NewBatch(fields)
	}
	r := rand.New(rand.NewPCG(1, 2))
	at := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for id := range int64(orderCount) {
		customer, country := customers[r.IntN(len(customers))], countries[r.IntN(len(countries))]
		cents := 500 + r.Int64N(50_000)
		at = at.Add(time.Duration(r.IntN(3600)) * time.Second)
		for step, status := range statuses[:1+r.IntN(len(statuses))] {
			commits[step].AppendValues(id+1, customer, country, status, cents, at.UnixMilli())
		}
	}
	return commits, nil
}
