package modeltest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/flightd/flightd/internal/storage/s3/s3test"
)

var store = flag.String("s3", "", "the URL of a store from interop/minio.py")

// interop/test_s3.py runs this on MinIO, with faults.
func TestTablesInAnObjectStoreMatchTheModel(t *testing.T) {
	endpoint, tried := *store, kinds
	if endpoint == "" {
		endpoint, tried = s3test.Start(t).URL, kinds[:1]
	}
	for i, k := range tried {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			t.Run(fmt.Sprint(k.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				r := &run{t: t, kind: k, Rand: rand.New(rand.NewPCG(uint64(seed), uint64(i))), upkeep: (seed+i)%2 == 1}
				r.fs = s3test.Open(t, endpoint, "s3://lake/"+t.Name(), nil)
				r.create()
				for range *steps {
					r.step()
				}
				r.restart()
			})
		}
	}
}
