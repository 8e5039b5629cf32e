package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// comparison is a split of a Diff: the files, of both snapshots, among which a row can move.
type comparison struct {
	places []*place
	rows   int64 // an estimate of those that have changed
}

// place is a bucket.
type place struct {
	id        placeID
	partition []types.Value
	operands  []*operand
	// witnesses, if there are any, hold every key that has changed, in fewer rows than
	// the operands that are on one side only.
	witnesses []*operand
}

type placeID struct {
	partition string
	bucket    int32
}

func placeOf(e *paimon.Entry) placeID { return placeID{string(e.Partition), e.Bucket} }

// operand is the rows of a segment that one side has, or both.
type operand struct {
	entries []*entry
	side    mergeread.Side
	// deletion hides rows. If both sides have the segment but not the same deletion
	// vector, it makes an operand for each side and one for both, and other is set.
	deletion, other *paimon.DeletionVector
}

func (o *operand) isChanged() bool { return o.side != mergeread.Both }

// estimate is the number of the operand's rows, if deletion vectors only grow.
func (o *operand) estimate() int64 {
	if o.other == nil || o.other.Cardinality == nil || !o.isChanged() {
		return o.entries[0].File.Rows
	}
	if o.deletion == nil || o.deletion.Cardinality == nil {
		return *o.other.Cardinality
	}
	return max(*o.other.Cardinality-*o.deletion.Cardinality, 1)
}

func changedRows(operands []*operand) (rows int64) {
	for _, o := range operands {
		if o.isChanged() {
			rows += o.estimate()
		}
	}
	return rows
}

func (s *Source) planDiff(ctx context.Context, request Request) (*Plan, error) {
	if s.rules != nil {
		if s.table.Options.IsClustered() {
			return nil, fmt.Errorf("table %s: %w", s.table,
				fault.Unsupportedf("comparing files that are not sorted by key ('pk-clustering-override')"))
		}
		// Whether a row is updated or inserted depends on a version that may fail any other test.
		request.Predicate = request.Predicate.Only(fieldsNamed(s.schema.Fields, s.schema.PrimaryKeys))
	}
	prune := newPruner(s, request.Predicate)
	before, err := s.stateAt(ctx, s.changes.Before, prune, nil)
	if err != nil {
		return nil, err
	}
	after, err := s.stateAt(ctx, s.changes.After, prune, nil)
	if err != nil {
		return nil, err
	}
	p := &Plan{source: s, request: request, deletions: after.deletions, manifests: before.manifests.plus(after.manifests)}
	places, err := s.changedPlaces(before, after, prune)
	if err = cmp.Or(err, prune.err); err != nil {
		return nil, fmt.Errorf("table %s: %w", s.table, err)
	}
	var past *history
	if slices.ContainsFunc(places, (*place).hasLostRows) {
		if past, err = s.readHistory(ctx); err != nil {
			return nil, err
		}
	}
	if s.rules != nil {
		return p, p.addKeyComparisons(ctx, places, past)
	}
	return p, p.addRowComparisons(ctx, places, past, prune)
}

func (pl *place) hasLostRows() bool {
	return slices.ContainsFunc(pl.operands, func(o *operand) bool { return o.side == mergeread.Before })
}

// changedPlaces returns the buckets whose visible files or deletion vectors differ.
func (s *Source) changedPlaces(before, after state, prune *pruner) (changed []*place, err error) {
	var places []*place
	files := map[placeID]*[2][]*entry{}
	for side, st := range []state{before, after} {
		for _, part := range st.partitions {
			for i := 0; i < len(part.buckets) && prune.keepsPartition(part.values); i++ {
				id := placeOf(part.buckets[i][0].Entry)
				if files[id] == nil {
					files[id], places = new([2][]*entry), append(places, &place{id: id, partition: part.values})
				}
				files[id][side] = part.buckets[i]
			}
		}
	}
	for _, pl := range places {
		old, now := files[pl.id][0], files[pl.id][1]
		isSame := slices.EqualFunc(old, now, func(a, b *entry) bool {
			return a.File.Name == b.File.Name && a.File.Level == b.File.Level &&
				isSameVector(before.deletions[a.FileID()], after.deletions[a.FileID()])
		})
		if isSame {
			continue
		}
		olds, err1 := s.visibleSegments(pl, old, before, prune)
		nows, err2 := s.visibleSegments(pl, now, after, prune)
		if err := cmp.Or(err1, err2); err != nil {
			return nil, err
		}
		if pl.match(olds, nows); slices.ContainsFunc(pl.operands, (*operand).isChanged) {
			changed = append(changed, pl)
		}
	}
	return changed, nil
}

func isSameVector(a, b *paimon.DeletionVector) bool {
	return a == b || a != nil && b != nil && a.Index.Name == b.Index.Name && a.Offset == b.Offset
}

// visibleSegments returns an operand for each segment that a query of the bucket would read.
func (s *Source) visibleSegments(pl *place, bucket []*entry, st state, prune *pruner) (operands []*operand, err error) {
	if len(bucket) == 0 {
		return nil, nil
	}
	p := &Plan{source: s, deletions: st.deletions}
	if s.rules == nil || pl.id.bucket == paimon.PostponeBucket {
		err = p.addBucket(&partition{values: pl.partition}, bucket, prune)
	} else {
		for i, e := range bucket {
			if !s.hides(e) && prune.keepsBucket(e) && prune.keepsKeys(pl.partition, e) {
				p.add(split{entries: bucket[i : i+1]}, e.File.Rows)
			}
		}
	}
	for _, files := range p.splits {
		operands = append(operands, &operand{entries: files.entries, deletion: p.deletion(files.entries...)})
	}
	return operands, err
}

// match gives each segment its side, those that are only Before first.
func (pl *place) match(olds, nows []*operand) {
	byName := make(map[string]*operand, len(nows))
	for _, now := range nows {
		now.side, byName[now.entries[0].File.Name] = mergeread.After, now
	}
	isSameFile := func(a, b *entry) bool { return a.File.Name == b.File.Name && a.File.MinSequence == b.File.MinSequence }
	var revived []*operand
	for _, old := range olds {
		old.side = mergeread.Before
		now := byName[old.entries[0].File.Name]
		if now == nil || !slices.EqualFunc(old.entries, now.entries, isSameFile) {
			pl.operands = append(pl.operands, old)
			continue
		}
		now.side = mergeread.Both
		if isSameVector(old.deletion, now.deletion) {
			continue
		}
		if old.other = now.deletion; old.other != nil {
			pl.operands = append(pl.operands, old)
		}
		if now.other = old.deletion; now.other != nil {
			revived = append(revived, &operand{now.entries, mergeread.After, now.deletion, now.other})
		}
	}
	pl.operands = slices.Concat(pl.operands, nows, revived)
}

func (p *Plan) addComparison(places []*place) {
	s := split{partition: places[0].partition, compared: &comparison{places: places}}
	for _, pl := range places {
		for _, o := range pl.operands {
			s.entries = append(s.entries, o.entries...)
		}
		s.compared.rows += max(cmp.Or(changedRows(pl.witnesses), changedRows(pl.operands)), 1)
	}
	p.add(s, s.compared.rows)
}

// selection is an operand during one read: the rows of a segment that are in rows and not deleted.
type selection struct {
	*segment
	side      mergeread.Side
	place     int
	rows      datafile.Ranges
	isPartial bool // rows has been narrowed by a probe
}

// selections returns those of the operands that have rows.
func (r *reading) selections(ctx context.Context, pl *place, operands []*operand) (selections []*selection, err error) {
	for _, o := range operands {
		stored := o.entries[0].File.Rows
		s := &selection{side: o.side, rows: datafile.Ranges{}.Add(datafile.Range{To: stored})}
		s.segment = r.newSegment(ctx, pl.partition, o.entries, o.deletion, r.pool)
		s.isRemoved = o.side == mergeread.Before
		if o.other != nil {
			if err := s.combine(ctx, o.other, stored); err != nil {
				return nil, err
			}
		}
		if len(s.rows) > 0 {
			selections = append(selections, s)
		}
	}
	return selections, nil
}

// combine leaves the rows that the other side has too or, unless s is on both, has deleted.
func (s *selection) combine(ctx context.Context, vector *paimon.DeletionVector, stored int64) error {
	own, err1 := s.deleted()
	other, err2 := s.source.table.DeletedRows(ctx, vector, stored)
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	hidden := &datafile.Mask{}
	if s.side == mergeread.Both {
		hidden.Include(own)
		hidden.Include(other)
	} else {
		var rows datafile.Ranges
		rows, hidden = other.Beyond(own)
		s.rows = s.rows.Intersect(rows)
	}
	s.deleted = func() (*datafile.Mask, error) { return hidden, nil }
	return nil
}

// groups returns, for each row group, those of the selection's rows that may match p.
func (s *selection) groups(p *predicate.Predicate) ([]datafile.Ranges, error) {
	groups, err := s.selectRows(p)
	narrow(groups, s.rows)
	return groups, err
}

func (r *reading) compare(c *comparison) []task {
	return []task{func(ctx context.Context, w *worker) ([]task, error) {
		if r.source.rules != nil {
			return r.compareKeys(ctx, c)
		}
		return r.compareRows(ctx, c, w)
	}}
}
