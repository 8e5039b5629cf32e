package scan

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// openCompanion adds the fallback or primary branch, if the table has one.
func (s *Source) openCompanion(ctx context.Context, at paimon.Version) error {
	branch, err := s.table.Companion(ctx, at)
	if branch == nil || err != nil {
		return err
	}
	other, _, err := openBranch(ctx, branch.Table)
	if err != nil {
		return err
	}
	sameType := func(a, b types.Field) bool { return a.Type.Equal(b.Type) }
	sameColumn := func(a, b types.Field) bool { return s.position(a) == other.position(b) }
	if !slices.EqualFunc(s.schema.Fields, other.schema.Fields, sameType) ||
		!slices.EqualFunc(s.partitionFields, other.partitionFields, sameColumn) {
		return fault.Invalidf("table %s is read with branch %q, so both need the same column types and partitions, "+
			"but they have %s and %s", s.table, branch.BranchName(), types.RowOf(s.schema.Fields...),
			types.RowOf(other.schema.Fields...))
	}
	s.companion, s.companionIsPrimary = other, branch.IsPrimary
	return nil
}

// Companion returns the branch that is read with the table's, or nil. A primary one
// supplies all its partitions, a fallback only those that the table lacks.
func (s *Source) Companion() (other *Source, isPrimary bool) {
	return s.companion, s.companionIsPrimary
}

func (s *Source) position(field types.Field) int { return indexOfID(s.schema.Fields, field.ID) }

// Plan prunes as far as manifests allow.
func (s *Source) Plan(ctx context.Context, request Request) (*Plan, error) {
	if s.table.System == paimon.Binlog {
		return s.planBinlog(ctx, request)
	}
	return s.planRows(ctx, request)
}

func (s *Source) planRows(ctx context.Context, request Request) (_ *Plan, err error) {
	if s.plain != nil {
		return s.planPlain(ctx, request)
	}
	request.Predicate = s.withoutRowKind(request)
	if s.changes != nil {
		return s.planChanges(ctx, request)
	}
	if s.companion == nil {
		return s.planBranch(ctx, request, nil)
	}
	sources, requests := [2]*Source{s, s.companion}, [2]Request{request, s.companionRequest(request)}
	first, taken := types.Bit(s.companionIsPrimary), takenPartitions{}
	var plans [2]*Plan
	for _, i := range []int{first, 1 - first} {
		if plans[i], err = sources[i].planBranch(ctx, requests[i], taken); err != nil {
			return nil, err
		}
	}
	plans[0].companion = plans[1]
	return plans[0], nil
}

// branches returns the plan of each branch that is read.
func (p *Plan) branches() []*Plan {
	if p.companion == nil {
		return []*Plan{p}
	}
	return []*Plan{p, p.companion}
}

// takenPartitions are those that a branch has supplied. It is nil for a lone branch.
type takenPartitions map[string]bool

// take reports whether s is to supply a partition. One whose files are all hidden
// is left to the next branch.
func (taken takenPartitions) take(s *Source, part *partition) bool {
	if taken == nil {
		return true
	}
	key := string(part.buckets[0][0].Partition)
	if taken[key] {
		return false
	}
	shows := func(e *entry) bool { return e.Bucket != paimon.PostponeBucket && !s.hides(e) }
	taken[key] = slices.ContainsFunc(part.buckets, func(bucket []*entry) bool { return slices.ContainsFunc(bucket, shows) })
	return true
}

// companionRequest asks the companion for the columns in the same positions.
func (s *Source) companionRequest(request Request) Request {
	request.Columns = slices.Clone(request.Columns)
	for i, field := range request.Columns {
		request.Columns[i] = s.companionField(field)
	}
	request.Predicate = s.companionPredicate(request.Predicate)
	return request
}

func (s *Source) companionField(field types.Field) types.Field {
	i := s.position(field)
	if i < 0 { // a hidden column
		return field
	}
	other := s.companion.schema.Fields[i]
	other.Type = other.Type.WithNotNull(field.Type.NotNull)
	return other
}

func (s *Source) companionPredicate(p *predicate.Predicate) *predicate.Predicate {
	if p == nil {
		return nil
	}
	if p.Op != predicate.And && p.Op != predicate.Or {
		return &predicate.Predicate{Op: p.Op, Field: s.companionField(p.Field), Values: p.Values}
	}
	joined := &predicate.Predicate{Op: p.Op}
	for _, child := range p.Children {
		joined.Children = append(joined.Children, s.companionPredicate(child))
	}
	return joined
}
