package write

import (
	"cmp"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// blobJoin is blob files of one column that are written again as fewer. They leave no gap,
// and no other file of the column has any of their rows.
type blobJoin struct {
	pile
	field types.Field
	main  []*paimon.Entry // the data files of their rows, which are one range after the compaction
}

func startOf(e *paimon.Entry) int64 { return *e.File.FirstRowID }
func endOf(e *paimon.Entry) int64   { return *e.File.FirstRowID + e.File.Rows }

// pickBlobJoins follows pickJoins, as a blob file must lie within the rows of one data file.
func (r *rewrite) pickBlobJoins() {
	if !r.table.Options.DataEvolution() || !r.table.Options.BlobCompaction() {
		return
	}
	blobs := slices.DeleteFunc(slices.Clone(r.live), func(e *paimon.Entry) bool {
		return !isBlobFile(e) || e.File.FirstRowID == nil || len(e.File.WriteColumns) != 1
	})
	slices.SortFunc(blobs, func(a, b *paimon.Entry) int { return cmp.Compare(startOf(a), startOf(b)) })
	from := func(row int64) int {
		i, _ := slices.BinarySearchFunc(blobs, row, func(e *paimon.Entry, row int64) int { return cmp.Compare(startOf(e), row) })
		return i
	}
	ranges, joined := slices.Clone(r.joins), identities(filesOf(slices.Concat(r.joins...)))
	for _, p := range r.appendedPiles() {
		if !joined[p.files[0].Identity()] {
			ranges = append(ranges, []pile{p})
		}
	}
	for _, main := range ranges {
		first, files := firstRowID(main[0]), filesOf(main)
		_, rows := sizeOf(main)
		byColumn := groupBy(blobs[from(first):from(first+rows)], func(e *paimon.Entry) string { return e.File.WriteColumns[0] })
		for _, field := range r.table.Schema.Fields {
			if r.table.Schema.BlobMode(field) != paimon.ManagedBlobs {
				continue
			}
			for _, pick := range r.pickBlobFiles(layersOf(byColumn[field.Name])) {
				r.blobJoins = append(r.blobJoins, blobJoin{pick, field, files})
			}
		}
	}
}

// layersOf piles up the files, which ascend by first row, that share rows.
func layersOf(files []*paimon.Entry) (piles []pile) {
	for len(files) > 0 {
		n, end := 1, endOf(files[0])
		for ; n < len(files) && startOf(files[n]) < end; n++ {
			end = max(end, endOf(files[n]))
		}
		p := newPile(files[:n]...)
		p.rows = end - startOf(files[0])
		piles, files = append(piles, p), files[n:]
	}
	return piles
}

// pickBlobFiles joins small neighbours. Only a full compaction copies large files to be rid of
// the values that updates have replaced.
func (r *rewrite) pickBlobFiles(piles []pile) (picks []pile) {
	target := r.table.Options.BlobTargetFileSize()
	var stretch []pile
	end := func() {
		for _, join := range pickSmallFiles(stretch, target, r.policy.MinFiles, r.full) {
			if p := newPile(filesOf(join)...); len(p.files) > 1 {
				_, p.rows = sizeOf(join)
				picks = append(picks, p)
			}
		}
		stretch = nil
	}
	for _, p := range piles {
		if n := len(stretch); n > 0 && firstRowID(stretch[n-1])+stretch[n-1].rows != firstRowID(p) {
			end()
		}
		if p.size < target || r.full && len(p.files) > 1 {
			stretch = append(stretch, p)
		} else {
			end()
		}
	}
	end()
	return picks
}

func (r *rewrite) blobPiles() []pile {
	piles := make([]pile, len(r.blobJoins))
	for i, join := range r.blobJoins {
		piles[i] = join.pile
	}
	return piles
}

// updatesJoinedBlobs reports whether a file has rows whose blobs are being joined.
func (r *rewrite) updatesJoinedBlobs(e *paimon.Entry) bool {
	return e.File.FirstRowID != nil && slices.ContainsFunc(r.blobJoins, func(join blobJoin) bool {
		return startOf(e) < firstRowID(join.pile)+join.rows && firstRowID(join.pile) < endOf(e)
	})
}

// joinBlobs copies each row's present value, and rolls at the target size.
func (j *rewriteJob) joinBlobs(ctx context.Context, join blobJoin) error {
	t := newTarget(j.table)
	t.files, t.blobs = j.files, t.find([]types.Field{join.field})
	out := newOutput(&bucket{target: t, id: j.id, dir: j.dir})
	defer out.release()
	if err := j.writing.Resize(out.held()); err != nil {
		return err
	}
	first, row := firstRowID(join.pile), startOf(join.main[0])
	err := j.reader.Copy(ctx, slices.Concat(join.main, join.files), t.blobs.fields, func(b *vector.Batch) error {
		from, to := max(first-row, 0), min(first+join.rows-row, int64(b.Len))
		if row += int64(b.Len); from >= to {
			return nil
		}
		return out.writeBlobs(ctx, 0, b.Columns[0].Slice(int(from), int(to)))
	})
	if err == nil {
		err = out.closeBlobs(0)
	}
	if err != nil {
		return err
	}
	low, high := sequenceRange(join.files)
	for _, f := range out.closed {
		e := *join.files[0]
		f.FirstRowID, f.Source, f.MinSequence, f.MaxSequence = new(first), new(paimon.SourceCompact), low, high
		e.File, first = f, first+f.Rows
		j.added = append(j.added, &e)
	}
	j.deleted = append(j.deleted, join.files...)
	return nil
}
