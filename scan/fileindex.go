package scan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fileindex"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// indexedFields returns the columns for which options ask for an index that is used.
func indexedFields(fields []types.Field, options paimon.Options) []types.Field {
	return fieldsNamed(fields, options.IndexedColumns(fileindex.BloomFilter, fileindex.Bitmap))
}

// indexKeeps reports whether the index in a file's manifest entry, if there is
// one, lets a stored row match.
func (p *pruner) indexKeeps(e *entry, test *predicate.Predicate) bool {
	if !p.readsIndexes || len(e.File.EmbeddedIndex) == 0 || !fileindex.CanAnswer(test) {
		return true
	}
	rows, err := fileindex.Select(e.File.EmbeddedIndex, e.File.Rows, test.Only(e.fields))
	if err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("file %s: its index in the manifest: %w", e.File.Name, err))
	}
	return len(rows) > 0
}

// indexedRows returns the rows that the file's index lets match p, and reports
// whether it was asked.
func (f *file) indexedRows(p *predicate.Predicate) (rows datafile.Ranges, asked bool, err error) {
	data, name, sidecar := f.File.EmbeddedIndex, "its index in the manifest", f.File.IndexSidecar()
	if len(data) == 0 && sidecar == "" || !f.table.Options.ReadsFileIndexes() {
		return nil, false, nil
	}
	if len(data) == 0 { // A procedure can add an index long after a file is written.
		p = p.Only(slices.Concat(f.indexed, indexedFields(f.table.Schema.Fields, f.table.Options)))
	}
	if p = p.Only(f.fields); !fileindex.CanAnswer(p) {
		return nil, false, nil
	}
	if len(data) == 0 {
		name = "index " + sidecar
		key := cache.Key{Kind: "file index", File: f.cacheName() + "/" + sidecar}
		data, err = cache.Load(f.table.Cache, key, func() ([]byte, int64, error) {
			data, err := f.table.ReadSidecar(f.ctx, f.Entry, sidecar)
			return data, int64(len(data)), err
		})
		if err != nil {
			return nil, false, err
		}
	}
	if rows, err = fileindex.Select(data, f.File.Rows, p); err != nil {
		return nil, false, f.explain(fmt.Errorf("%s: %w", name, err))
	}
	return rows, true, nil
}

// countIndexedRows adds to a count what the index of a segment's first file says of p.
func (s *segment) countIndexedRows(count *Count, p *predicate.Predicate) error {
	rows, asked, err := s.files[0].indexedRows(p)
	if asked {
		count.Kept += int(rows.Rows())
		count.Pruned += int(s.files[0].File.Rows - rows.Rows())
	}
	return err
}
