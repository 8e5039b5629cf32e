package write

import (
	"cmp"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// pickJoins chooses the files of an append table that become one.
func (r *rewrite) pickJoins() {
	evolves := r.table.Options.DataEvolution()
	// Files keep their places where they have an order, or row ids by position.
	isOrdered := evolves || r.live[0].TotalBuckets > 0
	isWorthAlone := func(p pile) bool { return r.full && (len(p.files) > 1 || !evolves && r.vectors.has(p.files[0])) }
	var stretch []pile
	end := func() {
		for _, join := range pickSmallFiles(stretch, r.policy.TargetFile, r.policy.MinFiles, r.full) {
			if len(join) > 1 || isWorthAlone(join[0]) {
				r.joins = append(r.joins, join)
			}
		}
		stretch = nil
	}
	for _, p := range r.appendedPiles() {
		if n := len(stretch); evolves && n > 0 && firstRowID(stretch[n-1])+stretch[n-1].rows != firstRowID(p) {
			end()
		}
		if p.size < r.policy.SmallFile || isWorthAlone(p) {
			stretch = append(stretch, p)
		} else if isOrdered {
			end()
		}
	}
	end()
}

func firstRowID(p pile) int64 { return *p.files[0].File.FirstRowID }

// appendedPiles lists the bucket's files in the order of their rows.
func (r *rewrite) appendedPiles() (piles []pile) {
	if !r.table.Options.DataEvolution() {
		for _, e := range r.live {
			piles = append(piles, newPile(e))
		}
		if r.live[0].TotalBuckets > 0 {
			slices.SortStableFunc(piles, func(a, b pile) int {
				return cmp.Compare(a.files[0].File.MinSequence, b.files[0].File.MinSequence)
			})
		}
		return piles
	}
	main := slices.DeleteFunc(slices.Clone(r.live), func(e *paimon.Entry) bool { return e.File.FirstRowID == nil || isBlobFile(e) })
	for _, files := range groupBy(main, func(e *paimon.Entry) int64 { return *e.File.FirstRowID }) {
		p := newPile(files...)
		p.rows = files[0].File.Rows
		piles = append(piles, p)
	}
	slices.SortFunc(piles, func(a, b pile) int { return cmp.Compare(firstRowID(a), firstRowID(b)) })
	return piles
}

// updatesJoinedRows reports whether a file holds columns of rows that are being
// joined under data evolution.
func (r *rewrite) updatesJoinedRows(e *paimon.Entry) bool {
	first := e.File.FirstRowID
	return first != nil && r.table.Options.DataEvolution() && slices.ContainsFunc(r.joins, func(join []pile) bool {
		_, rows := sizeOf(join)
		return *first < firstRowID(join[0])+rows && firstRowID(join[0]) < *first+e.File.Rows
	})
}

func (j *rewriteJob) joinFiles(ctx context.Context) error {
	for _, join := range j.joins {
		inputs := filesOf(join)
		outputs, err := j.replace(ctx, inputs, func(sink vector.Sink) error { return j.reader.Copy(ctx, inputs, j.input, sink) })
		if err != nil {
			return err
		}
		j.describeJoined(inputs, outputs)
		if j.table.Options.DataEvolution() {
			if err := j.keepRowIDs(ctx, join, &outputs[0].File); err != nil {
				return err
			}
		}
	}
	for _, join := range j.blobJoins {
		if err := j.joinBlobs(ctx, join); err != nil {
			return err
		}
	}
	return nil
}

func sequenceRange(files []*paimon.Entry) (low, high int64) {
	low, high = files[0].File.MinSequence, files[0].File.MaxSequence
	for _, e := range files {
		low, high = min(low, e.File.MinSequence), max(high, e.File.MaxSequence)
	}
	return low, high
}

// describeJoined gives the outputs the sequence numbers of the inputs, and so their
// place among the bucket's files.
func (j *rewriteJob) describeJoined(inputs, outputs []*paimon.Entry) {
	low, high := sequenceRange(inputs)
	for i, e := range outputs {
		f := &e.File
		f.MinSequence, f.MaxSequence = low, high
		if !j.table.Options.RowTracking() && i < len(outputs)-1 {
			f.MaxSequence, low = min(low+f.Rows-1, high), min(low+f.Rows, high)
		}
		if len(j.input) != len(j.table.Schema.Fields) {
			f.WriteColumns = types.Names(j.input)
		}
	}
}

// keepRowIDs lets one file cover the row ids of a join. Deleted rows keep their
// positions, so the deletion vectors move to that file.
func (j *rewriteJob) keepRowIDs(ctx context.Context, join []pile, output *paimon.DataFile) error {
	output.FirstRowID = new(firstRowID(join[0]))
	for _, e := range filesOf(join) {
		if !j.vectors.has(e) {
			continue
		}
		deleted, err := j.table.DeletedPositions(ctx, j.vectors.byFile[e.FileID()], e.File.Rows)
		if err != nil {
			return err
		}
		for rows := deleted.Iterator(); rows.HasNext(); {
			j.vectors.mark(output.Name, *e.File.FirstRowID-*output.FirstRowID+int64(rows.Next()))
		}
	}
	return nil
}
