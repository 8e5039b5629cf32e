package paimon

import (
	"context"
	"strconv"

	"github.com/flightd/flightd/internal/fault"
)

// ExactBetweenOption is flightd's own, and what paimon_diff stands for: two snapshots, in
// either order, whose rows $audit_log compares.
const ExactBetweenOption = "flightd.diff-between"

// RangeExact is the mode of a range from ExactBetweenOption.
const RangeExact = "exact"

func (t *Table) exactRange(ctx context.Context, from, to string) (r Range, err error) {
	if t.System != AuditLog {
		return r, t.wrap(fault.Invalidf("option %q is only for $audit_log; use paimon_diff", ExactBetweenOption))
	}
	r.Mode = RangeExact
	if r.Before, err = t.leasedEnd(ctx, from); err == nil {
		r.After, err = t.leasedEnd(ctx, to)
	}
	return r, err
}

// leasedEnd takes a tag if there is one, and else a snapshot's id, of which 0 is the empty table.
func (t *Table) leasedEnd(ctx context.Context, name string) (*Snapshot, error) {
	if tagged, err := t.leasedTag(ctx, name); tagged != nil || err != nil {
		return tagged, err
	}
	switch id, err := strconv.ParseInt(name, 10, 64); {
	case err != nil:
		names, _ := t.listNamed(ctx, t.branchDir(), "tag")
		return nil, t.notFound("tag", name, names)
	case id == 0:
		return nil, nil
	default:
		return t.leasedByID(ctx, id)
	}
}
