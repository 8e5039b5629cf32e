package scan

import "slices"

// Reversed returns a plan that reads p's splits from the last to the first, and so
// usually the latest rows first. Changes keep their order.
func (p *Plan) Reversed() *Plan {
	if p.source.keepsOrder() || p.binlog != nil {
		return p
	}
	reversed := *p
	reversed.splits = slices.Clone(p.splits)
	slices.Reverse(reversed.splits)
	return &reversed
}
