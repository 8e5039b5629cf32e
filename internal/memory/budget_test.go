package memory

import (
	"errors"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/flightd/flightd/internal/fault"
)

func TestReservationsShareTheLimit(t *testing.T) {
	budget := NewBudget(100)
	sorting, grouping := budget.Reserve("sorting"), budget.Reserve("grouping")
	if err := errors.Join(sorting.Grow(30), sorting.Grow(30), grouping.Resize(40)); err != nil {
		t.Fatal(err)
	}
	for _, size := range []int64{1, math.MaxInt64} {
		if err := grouping.Grow(size); fault.KindOf(err) != fault.Limit || !strings.Contains(err.Error(), "grouping") {
			t.Errorf("growing by %d: got %v", size, err)
		}
		if budget.Used() != 100 {
			t.Errorf("a refusal left %d bytes used", budget.Used())
		}
	}
	if err := errors.Join(sorting.Resize(10), grouping.Grow(50)); err != nil {
		t.Errorf("after shrinking: %v", err)
	}
	grouping.Release()
	grouping.Release()
	if budget.Used() != 10 {
		t.Errorf("%d bytes are used, want 10", budget.Used())
	}
}

func TestRefusalDoesNotFailOthers(t *testing.T) {
	budget := NewBudget(100)
	if err := budget.Reserve("holding").Grow(50); err != nil {
		t.Fatal(err)
	}
	var workers sync.WaitGroup
	for _, size := range []int64{10, 20, 90} {
		workers.Go(func() {
			r := budget.Reserve("working")
			for range 200_000 {
				if err := r.Grow(size); (err == nil) != (size < 50) {
					t.Errorf("reserving %d bytes: got %v", size, err)
					return
				}
				r.Release()
			}
		})
	}
	workers.Wait()
}
