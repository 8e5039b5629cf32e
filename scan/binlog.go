package scan

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// binlog is how the columns of $binlog are made from those of $audit_log, which the plan reads.
type binlog struct {
	request Request
	// Positions among the columns that are read, where the request's come first. Rows are
	// paired only if there are keys.
	kind int
	keys []int
}

func (s *Source) planBinlog(ctx context.Context, request Request) (*Plan, error) {
	log, columns := &binlog{request: request}, slices.Clone(request.Columns)
	for i, f := range columns {
		if s.position(f) < 0 {
			continue
		}
		columns[i].Type = f.Type.Fields[0].Type
		if f.Type.HasBlob() && (columns[i].Type.IsNested() || s.BlobMode(f).IsPointer()) {
			return nil, fmt.Errorf("table %s: %w", s.table, fault.Unsupportedf(
				"column %q in $binlog, which takes no descriptors, views or collections of BLOBs,", f.Name))
		}
	}
	place := func(f types.Field) int {
		if indexOfID(columns, f.ID) < 0 {
			columns = append(columns, f)
		}
		return indexOfID(columns, f.ID)
	}
	if s.keepsOrder() {
		log.kind = place(RowKindField)
		for _, key := range slices.Concat(s.partitionFields, fieldsNamed(s.schema.Fields, s.schema.PrimaryKeys)) {
			log.keys = append(log.keys, place(key))
		}
	}
	p, err := s.planRows(ctx, Request{Columns: columns, Outputs: len(columns)})
	if err == nil {
		p.binlog = log
	}
	return p, err
}

func (p *Plan) readBinlog(ctx context.Context, workers int, newWorker func() ([]Filter, vector.Sink)) error {
	rows, log := *p, p.binlog
	rows.binlog = nil
	var packers []*packer
	err := rows.Read(ctx, workers, func() ([]Filter, vector.Sink) {
		filters, sink := newWorker()
		k := &packer{
			binlog: log, sink: newWorkerFor(&log.request, filters, sink).take, out: vector.NewBatch(log.request.Columns),
			held: vector.NewBatch(p.request.Columns), joined: vector.NewBatch(p.request.Columns),
		}
		packers = append(packers, k)
		return nil, k.take
	})
	for i := 0; i < len(packers) && err == nil; i++ {
		err = packers[i].send(packers[i].held, packers[i].held.Len)
	}
	return err
}

// packer puts each value in an array, and a -U row in the same arrays as its key's next row.
type packer struct {
	*binlog
	sink         vector.Sink
	held, joined *vector.Batch // a -U row that ended a batch; it and the next batch
	out          *vector.Batch

	encoded       vector.Keys
	firsts, lasts []int32 // per row of out
}

func (k *packer) take(b *vector.Batch) error {
	if k.held.Len > 0 {
		k.joined.Reset()
		k.joined.Append(k.held)
		k.joined.Append(b)
		k.held.Reset()
		b = k.joined
	}
	n := b.Len
	if k.isBefore(b, n-1) {
		n--
		k.held.Append(b.Slice(n, b.Len))
	}
	return k.send(b, n)
}

func (k *packer) isBefore(b *vector.Batch, row int) bool {
	return k.keys != nil && string(b.Columns[k.kind].Bytes(row)) == "-U"
}

// send packs the first n rows of b.
func (k *packer) send(b *vector.Batch, n int) error {
	if n == 0 {
		return nil
	}
	k.pair(b, n)
	k.out.Reset()
	k.out.Len = len(k.firsts)
	for i, out := range k.out.Columns {
		switch k.request.Columns[i].ID {
		case RowKindField.ID:
			out.AppendRows(b.Columns[i], k.lasts)
		case paimon.SequenceField.ID:
			out.AppendRows(b.Columns[i], k.firsts)
		default:
			out.Children[0].AppendRange(b.Columns[i], 0, n)
			for _, last := range k.lasts {
				out.Offsets = append(out.Offsets, int64(last)+1)
			}
			out.Len = k.out.Len
		}
	}
	for from := 0; from < k.out.Len; from += vector.BatchRows {
		if err := k.sink(k.out.Slice(from, min(from+vector.BatchRows, k.out.Len))); err != nil {
			return err
		}
	}
	return nil
}

func (k *packer) pair(b *vector.Batch, n int) {
	k.firsts, k.lasts = k.firsts[:0], k.lasts[:0]
	if k.encoded.Reset(); k.keys != nil {
		var keys []*vector.Vector
		for _, i := range k.keys {
			keys = append(keys, b.Columns[i])
		}
		k.encoded.Append(keys, slices.Repeat([]vector.Order{vector.KeyOrder}, len(keys)))
	}
	for row := 0; row < n; row++ {
		k.firsts = append(k.firsts, int32(row))
		if row+1 < n && k.isBefore(b, row) && !k.isBefore(b, row+1) && bytes.Equal(k.encoded.At(row), k.encoded.At(row+1)) {
			row++
		}
		k.lasts = append(k.lasts, int32(row))
	}
}
