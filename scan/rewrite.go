package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/datafile/readahead"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// maxListedKeys is the most new keys that are looked up one by one. For more, all
// of their range is searched.
const maxListedKeys = 1 << 14

// Rewriter reads given files of one bucket, at any level, under the table's schema
// as it is now. It belongs to one goroutine.
type Rewriter struct {
	plan      *Plan // holds the source and the deletion vectors
	layouts   layouts
	partition []types.Value
	blocks    mergeMemory
	pool      *readahead.Pool // of the files that merges read
}

// NewRewriter returns a reader of a partition's files, less the deleted rows. The
// blocks that a merge holds are counted in memory.
func NewRewriter(t *paimon.Table, partition []byte, deletions map[paimon.FileID]*paimon.DeletionVector,
	memory *memory.Reservation) (r *Rewriter, err error) {
	s := &Source{table: t, schema: t.Schema, partitionFields: t.Schema.PartitionFields(), dataEvolution: t.Options.DataEvolution()}
	r = &Rewriter{plan: &Plan{source: s, deletions: deletions}, layouts: layouts{source: s}, blocks: mergeMemory{reserved: memory}}
	if r.partition, err = t.PartitionValues(partition); err == nil && len(s.schema.PrimaryKeys) > 0 {
		err = s.adoptKeyOptions()
	}
	return r, err
}

func (r *Rewriter) entries(ctx context.Context, files []*paimon.Entry) ([]*entry, error) {
	entries := make([]*entry, len(files))
	for i, file := range files {
		l, err := r.layouts.of(ctx, &file.File)
		if err != nil {
			return nil, err
		}
		entries[i] = &entry{file, l}
	}
	return entries, nil
}

// Copy sends on some columns of an append table's files, in their order.
func (r *Rewriter) Copy(ctx context.Context, files []*paimon.Entry, fields []types.Field, sink vector.Sink) error {
	entries, err := r.entries(ctx, files)
	if err != nil {
		return err
	}
	p := *r.plan
	p.request = Request{Columns: fields, Outputs: len(fields)}
	if err := p.addBucket(&partition{values: r.partition}, entries, newPruner(p.source, nil)); err != nil {
		return fmt.Errorf("table %s: %w", p.source.table, err)
	}
	return p.Read(ctx, 1, func() ([]Filter, vector.Sink) { return nil, sink })
}

// Sections divides a key table's files, in order of key, where none shares a key
// with the next.
func (r *Rewriter) Sections(ctx context.Context, files []*paimon.Entry) (sections [][]*paimon.Entry, err error) {
	entries, err := r.entries(ctx, files)
	if err != nil {
		return nil, err
	}
	described, err := r.plan.source.mergeFiles(entries)
	for _, section := range mergeread.Sections(r.plan.source.rules.KeyFields, described) {
		members := make([]*paimon.Entry, len(section.Files))
		for i, f := range section.Files {
			members[i] = files[f.ID]
		}
		sections = append(sections, members)
	}
	return sections, err
}

// Merge streams the merged records of a key table's files. The keys of those at
// level 0 are also looked up in the probed files, as mergeread.Stream describes.
func (r *Rewriter) Merge(ctx context.Context, files, probed []*paimon.Entry, out mergeread.Output) error {
	isFresh := func(e *entry) bool { return e.File.Level == 0 }
	return r.eachSection(ctx, files, probed, isFresh, func(job mergeread.Job) error {
		for i, f := range job.Section.Files {
			job.Section.Files[i].IsProbed = f.ID >= len(files)
		}
		return mergeread.Stream(ctx, job, out)
	})
}

// Diff streams what happens to a key table's rows if some files stay, some go and some come.
func (r *Rewriter) Diff(ctx context.Context, staying, going, coming []*paimon.Entry, out mergeread.Changes) error {
	changed := slices.Concat(going, coming)
	return r.eachSection(ctx, changed, staying, func(*entry) bool { return true }, func(job mergeread.Job) error {
		for i, f := range job.Section.Files {
			if f.ID < len(going) {
				job.Section.Files[i].Side = mergeread.Before
			} else if f.ID < len(changed) {
				job.Section.Files[i].Side = mergeread.After
			}
		}
		return mergeread.Diff(ctx, job, out)
	})
}

// eachSection merges the sections that hold any of files, whose IDs are their positions. The
// probed files come after them, and are read only for the keys of those that isSought picks.
func (r *Rewriter) eachSection(ctx context.Context, files, probed []*paimon.Entry, isSought func(*entry) bool,
	merge func(mergeread.Job) error) error {
	s := r.plan.source
	entries, err := r.entries(ctx, slices.Concat(files, probed))
	if err != nil {
		return err
	}
	var sought *predicate.Predicate
	if len(probed) > 0 {
		if entries, sought, err = r.narrowProbes(ctx, entries, len(files), isSought); err != nil {
			return err
		}
	}
	described, err := s.mergeFiles(entries)
	if err != nil {
		return err
	}
	for _, section := range mergeread.Sections(s.rules.KeyFields, described) {
		if !slices.ContainsFunc(section.Files, func(f mergeread.File) bool { return f.ID < len(files) }) {
			continue
		}
		open := func(file int, fields []types.Field, p *predicate.Predicate) (mergeread.Reader, error) {
			if section.Files[file].ID >= len(files) {
				p = sought
			}
			return r.open(ctx, entries[section.Files[file].ID], fields, p)
		}
		if err := merge(mergeread.Job{Rules: s.rules, Section: section, Open: open}); err != nil {
			return s.explain(err)
		}
	}
	return nil
}

// narrowProbes returns a test that the sought keys of the first n entries pass, and
// leaves out those of the other entries that hold no such key.
func (r *Rewriter) narrowProbes(ctx context.Context, entries []*entry, n int, isSought func(*entry) bool) (
	[]*entry, *predicate.Predicate, error) {
	fresh := slices.DeleteFunc(slices.Clone(entries[:n]), func(e *entry) bool { return !isSought(e) })
	if len(fresh) == 0 {
		return entries[:n], nil, nil
	}
	sought, err := r.keyTest(ctx, fresh)
	if err != nil {
		return nil, nil, err
	}
	prune := newPruner(r.plan.source, sought)
	kept := slices.DeleteFunc(entries[n:], func(e *entry) bool { return !prune.keepsKeys(r.partition, e) })
	return entries[:n+len(kept)], sought, prune.err
}

// canListKeys is false where a predicate would not order NaN and NULL as keys do.
func canListKeys(keyFields []types.Field) bool {
	return !slices.ContainsFunc(keyFields, func(f types.Field) bool { return f.Type.IsFloating() || !f.Type.NotNull })
}

// keyTest returns a predicate that every key of the entries satisfies.
func (r *Rewriter) keyTest(ctx context.Context, entries []*entry) (*predicate.Predicate, error) {
	keyFields := r.plan.source.rules.KeyFields
	if !canListKeys(keyFields) {
		return nil, nil
	}
	var rows int64
	for _, e := range entries {
		rows += e.File.Rows
	}
	if rows > maxListedKeys {
		files, err := r.plan.source.mergeFiles(entries)
		if err != nil {
			return nil, err
		}
		low := slices.MinFunc(files, func(a, b mergeread.File) int { return types.Compare(a.MinKey[0], b.MinKey[0]) })
		high := slices.MaxFunc(files, func(a, b mergeread.File) int { return types.Compare(a.MaxKey[0], b.MaxKey[0]) })
		return predicate.AllOf(predicate.Leaf(predicate.GreaterOrEqual, keyFields[0], low.MinKey[0]),
			predicate.Leaf(predicate.LessOrEqual, keyFields[0], high.MaxKey[0])), nil
	}
	values := make([][]types.Value, len(keyFields))
	p := &Plan{source: r.plan.source, request: Request{Columns: keyFields, Outputs: len(keyFields)}}
	p.addFiles(r.partition, entries, newPruner(p.source, nil))
	err := p.Read(ctx, 1, func() ([]Filter, vector.Sink) {
		return nil, func(b *vector.Batch) error {
			for c, column := range b.Columns {
				for row := range b.Len {
					values[c] = append(values[c], column.Value(row))
				}
			}
			return nil
		}
	})
	tests := make([]*predicate.Predicate, len(keyFields))
	for c, field := range keyFields {
		tests[c] = predicate.Leaf(predicate.In, field, values[c]...)
	}
	return predicate.AllOf(tests...), err
}

// open reads a file in blocks that are bounded in bytes, and reserves their memory.
func (r *Rewriter) open(ctx context.Context, e *entry, fields []types.Field, p *predicate.Predicate) (mergeread.Reader, error) {
	if r.pool == nil {
		r.pool = r.plan.source.newPool(ctx)
	}
	blocks, err := r.plan.segments(ctx, split{partition: r.partition, entries: []*entry{e}}, r.pool)[0].open(fields, p)
	if err != nil {
		return nil, err
	}
	return r.blocks.hold(blocks, mergeBlockBytes)
}

const mergeBlockBytes = 1 << 20

// mergeMemory counts the blocks of a merge's open files.
type mergeMemory struct {
	reserved *memory.Reservation
	held     int64
}

func (m *mergeMemory) hold(blocks *blockReader, blockBytes int64) (mergeread.Reader, error) {
	const copies = 3 // a block is held as it is read, as it is chosen, and in order of key
	reader := &reservedReader{blockReader: blocks, memory: m}
	rowSize, err := blocks.rowSize()
	if err == nil {
		blocks.walk.size = min(max(blockBytes/rowSize, 1), vector.BatchRows)
		reader.size = copies * rowSize * min(blocks.walk.size, blocks.walk.rows.Rows())
		m.held += reader.size
		err = m.reserved.Resize(m.held)
	}
	if err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}

// rowSize opens all columns, and estimates the bytes of a row.
func (r *blockReader) rowSize() (size int64, err error) {
	for i, field := range r.fields {
		if r.columns[i], err = r.segment.column(field); err != nil {
			return 0, err
		}
		size += r.columns[i].RowSize()
	}
	r.segment.expect(r.fields, r.rows)
	return max(size, 1), nil
}

// reservedReader lets the next file have its memory once it is closed.
type reservedReader struct {
	*blockReader
	memory *mergeMemory
	size   int64
}

func (r *reservedReader) Close() {
	r.blockReader.Close()
	r.memory.held -= r.size
}
