package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// A bucket's changed keys are searched for one by one if they are very few, or few for
// its size. Otherwise their ranges are read. mostProbes bounds the positions that are held.
const (
	fewProbes    = 64
	mostProbes   = 1 << 17
	rowsPerProbe = 128 // which are merged in about the time of one search
)

// probe returns the selections that name a bucket's changed keys, and its others, narrowed to
// rows that may have those keys.
func (r *reading) probe(ctx context.Context, pl *place) ([]*selection, error) {
	all, err1 := r.selections(ctx, pl, pl.operands)
	witnesses, err2 := r.selections(ctx, pl, pl.witnesses)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	p := &prober{reading: r, partition: pl.partition}
	var stored int64
	for _, s := range all {
		if pl.witnesses == nil && s.side != mergeread.Both {
			witnesses = append(witnesses, s)
		} else {
			p.targets, stored = append(p.targets, s), stored+s.rows.Rows()
		}
	}
	if len(p.targets) == 0 {
		return witnesses, nil
	}
	find, changed := p.findRange, int64(0)
	for _, s := range witnesses {
		changed += s.rows.Rows()
	}
	if changed <= min(max(fewProbes, stored/rowsPerProbe), mostProbes) && canListKeys(r.source.rules.KeyFields) {
		find = p.findKeys
	}
	p.found = make([][]datafile.Range, len(p.targets))
	for _, s := range witnesses {
		if err := find(ctx, s); err != nil {
			return nil, err
		}
	}
	for i, s := range p.targets {
		s.rows, s.isPartial = s.rows.Intersect(datafile.Union(p.found[i])), true
	}
	return append(witnesses, slices.DeleteFunc(p.targets, func(s *selection) bool { return len(s.rows) == 0 })...), nil
}

// prober finds the keys of some files in others.
type prober struct {
	*reading
	partition []types.Value
	targets   []*selection
	found     [][]datafile.Range // per target, in no order
}

// find adds the targets' rows that may pass a test of their keys.
func (p *prober) find(test *predicate.Predicate) error {
	prune := &pruner{partitionFields: p.source.partitionFields, onKeys: test}
	for i, s := range p.targets {
		if !prune.keepsKeys(p.partition, s.files[0].entry) {
			continue
		}
		groups, err := s.selectRows(test)
		if err != nil {
			return err
		}
		for _, group := range groups {
			p.found[i] = append(p.found[i], group...)
		}
		if len(p.found[i]) > 2*mostProbes { // files that cannot be searched give the same rows again and again
			p.found[i] = datafile.Union(p.found[i])
		}
	}
	if prune.err != nil {
		return fmt.Errorf("table %s: %w", p.source.table, prune.err)
	}
	return nil
}

func (p *prober) findRange(_ context.Context, witness *selection) error {
	files, err := p.source.mergeFiles([]*entry{witness.files[0].entry})
	if err != nil {
		return fmt.Errorf("table %s: %w", p.source.table, err)
	}
	return p.find(mergeread.KeyRange{Min: files[0].MinKey[0], Max: files[0].MaxKey[0]}.Predicate(p.source.rules.KeyFields[0]))
}

// findKeys asks for as many keys at a time as a search takes.
func (p *prober) findKeys(ctx context.Context, witness *selection) error {
	fields := p.source.rules.KeyFields
	list := keyList{fields: fields, values: make([][]types.Value, len(fields))}
	err := witness.read(ctx, witness.segment, fields, p.request.Predicate, func(b *vector.Batch) error {
		for row := range b.Len {
			if list.isFull() {
				if err := p.find(list.take()); err != nil {
					return err
				}
			}
			list.add(b, row)
		}
		return nil
	})
	if err != nil || len(list.values[0]) == 0 {
		return err
	}
	return p.find(list.take())
}

// read sends on some columns of the selection's rows that may match p.
func (s *selection) read(ctx context.Context, from columnSource, fields []types.Field, p *predicate.Predicate, sink vector.Sink) error {
	groups, err1 := s.groups(p)
	deleted, err2 := s.deleted()
	if err := cmp.Or(err1, err2); err != nil || len(groups) == 0 {
		return err
	}
	s.expect(fields, groups...)
	return newWorkerFor(&Request{Columns: fields, Outputs: len(fields)}, nil, sink).read(ctx, from, fields, slices.Concat(groups...), deleted)
}

// keyList gathers the values that ascending keys have in each column.
type keyList struct {
	fields []types.Field
	values [][]types.Value
}

func (l *keyList) add(keys *vector.Batch, row int) {
	for c, column := range keys.Columns {
		value := column.Value(row)
		if at, isKnown := slices.BinarySearchFunc(l.values[c], value, types.Compare); !isKnown {
			l.values[c] = slices.Insert(l.values[c], at, value)
		}
	}
}

// isFull reports whether another key could make more combinations than a search takes.
func (l *keyList) isFull() bool {
	combinations := 1
	for _, values := range l.values {
		combinations = min(combinations*(len(values)+1), mostSoughtKeys+1)
	}
	return combinations > mostSoughtKeys
}

// take empties the list, and returns a test that its keys pass.
func (l *keyList) take() *predicate.Predicate {
	tests := make([]*predicate.Predicate, len(l.fields))
	for c, field := range l.fields {
		tests[c], l.values[c] = predicate.Leaf(predicate.In, field, l.values[c]...), nil
	}
	return predicate.AllOf(tests...)
}
