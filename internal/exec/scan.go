package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// scan leaves it to the scan to use fewer workers than it may: one, for few rows.
func (r Runner) scan(ctx context.Context, node *plan.Scan, out consumer) error {
	reserved := r.Budget.Reserve("a join filter")
	defer reserved.Release()
	files, sieves, err := r.sift(ctx, node, reserved)
	if err != nil {
		return err
	}
	layout, cheap := plan.IDs(node.ReadColumns()), slices.IndexFunc(node.Filters, isCostly)
	if cheap < 0 {
		cheap = len(node.Filters)
	}
	topped := r.top != nil && r.top.scan == node
	if topped && r.top.wantsLatest() {
		files = files.Reversed()
	}
	return files.Read(spill.WithDir(ctx, r.Spill), out.workers, func() ([]scan.Filter, vector.Sink) {
		filters := plan.Map(node.Filters, func(e expr.Expr) scan.Filter {
			if isCostly(e) || expr.CanFail(e) || expr.Volatile(e) {
				return r.compile(e, layout)
			}
			return scan.Simple{Filter: r.compile(e, layout)}
		})
		copies := plan.Map(sieves, func(f sieveFilter) scan.Filter { return scan.Simple{Filter: &f} })
		if topped {
			copies = append(copies, &boundFilter{bound: r.top, keys: 1, layout: layout})
		}
		return slices.Insert(filters, cheap, copies...), out.newSink()
	})
}

// sift applies the keys of the joins above a scan: it returns the files that can hold
// them, and unused filters, the most selective first. A join that spilled gives none.
func (r Runner) sift(ctx context.Context, node *plan.Scan, reserved *memory.Reservation) (*scan.Plan, []sieveFilter, error) {
	var filters []sieveFilter
	var extra []*predicate.Predicate
	for _, target := range node.Sieves {
		keys := r.sieves[target]
		if keys == nil || int64(keys.Len) > node.Files.Rows() {
			continue
		}
		s, err := newSieve(ctx, keys)
		if err != nil {
			return nil, nil, err
		}
		if p := s.predicate(target.Column.Field); p != nil {
			extra = append(extra, p)
		}
		if reserved.Grow(8*int64(s.size)) != nil {
			continue
		}
		if err := s.fill(ctx); err != nil {
			return nil, nil, err
		}
		filters = append(filters, sieveFilter{sieve: s, column: slices.Index(plan.IDs(node.ReadColumns()), target.Column.ID)})
	}
	slices.SortStableFunc(filters, func(a, b sieveFilter) int { return cmp.Compare(a.density(), b.density()) })
	if len(extra) == 0 {
		return node.Files, filters, nil
	}
	files, err := node.Files.Narrowed(ctx, predicate.AllOf(extra...))
	return files, filters, err
}

// isCostly reports whether a filter does more with text or nested values than compare them.
func isCostly(filter expr.Expr) (costly bool) {
	comparisons := []string{"=", "<>", "<", "<=", ">", ">=", "in", "is null"}
	expr.Walk(filter, func(e expr.Expr) bool {
		if call, ok := e.(*expr.Call); ok && !slices.Contains(comparisons, call.Name) {
			costly = costly || slices.ContainsFunc(call.Args, func(arg expr.Expr) bool { return arg.Type().Layout().Width() == 0 })
		}
		return !costly
	})
	return costly
}
