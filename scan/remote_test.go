package scan_test

import (
	"errors"
	"testing"

	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

func TestRemoteScanGivesItsMemoryBack(t *testing.T) {
	f := keyTable(t, "3")
	for run := range int64(2) {
		f.insert(3000, func(i int) []types.Value { return []types.Value{int64(i), run} })
	}
	f.table.FS = storagetest.Remote(f.table.FS)
	for _, failure := range []error{nil, errors.New("enough")} {
		budget, held := memory.NewBudget(64<<20), int64(0)
		plan := f.plan(nil, scan.Request{Columns: f.fields, Outputs: len(f.fields)})
		err := plan.Read(memory.WithAccount(t.Context(), budget), 1, func() ([]scan.Filter, vector.Sink) {
			return nil, func(*vector.Batch) error {
				held = max(held, budget.Used())
				return failure
			}
		})
		if !errors.Is(err, failure) || held == 0 || budget.Used() != 0 {
			t.Errorf("error %v, want %v; %d bytes were reserved, and %d still are", err, failure, held, budget.Used())
		}
	}
}
