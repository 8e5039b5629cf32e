package planner

import (
	"context"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/plan"
)

type beganKey struct{}

// AsBegunAt returns a context under which statements take a time as now().
func AsBegunAt(ctx context.Context, began time.Time) context.Context {
	return context.WithValue(ctx, beganKey{}, began)
}

func beginning(ctx context.Context) time.Time {
	if began, ok := ctx.Value(beganKey{}).(time.Time); ok {
		return began
	}
	return time.Now()
}

func (b *binder) basis() plan.Basis {
	basis := plan.Basis{Began: b.began}
	for _, r := range b.relations {
		if r.source != nil && !slices.Contains(basis.Sources, r.source) {
			basis.Sources = append(basis.Sources, r.source)
			if companion, _ := r.source.Companion(); companion != nil {
				basis.Sources = append(basis.Sources, companion)
			}
		}
	}
	for _, v := range b.views.loaded {
		basis.Views = append(basis.Views, v.View)
	}
	return basis
}

// ExpectedRows guesses how many rows an optimised node yields.
func ExpectedRows(node plan.Node) float64 { return newEstimator(context.Background()).rows(node) }
