package orc

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// The writer versions from which on statistics are right.
const (
	versionBounds     = 1 // HIVE-8732: maxima, and the order of strings
	versionTimestamps = 6 // ORC-135: bounds in UTC. Writers other than Java's start here.
	versionDecimals   = 7 // ORC-517: Java's version 6 has wrong bounds for short decimals
)

// Select returns, for each stripe, the rows that its statistics and those of its
// row groups do not rule out.
func (f *File) Select(p *predicate.Predicate) ([]datafile.Ranges, error) {
	selected := make([]datafile.Ranges, len(f.stripes))
	for number, info := range f.stripes {
		var err error
		selected[number], err = datafile.Match(p, datafile.Ranges{}.Add(info.rows),
			func(test *predicate.Predicate) (datafile.Ranges, error) { return f.matchStripe(number, test) })
		if err != nil {
			return nil, fmt.Errorf("statistics: %w", err)
		}
	}
	return selected, nil
}

// matchStripe returns the rows of a stripe that may satisfy a test of one column.
func (f *File) matchStripe(number int, test *predicate.Predicate) (datafile.Ranges, error) {
	all := f.stripes[number].rows
	d := statsDecoder{file: f, node: f.nodes[0].byName[test.Field.Name], to: test.Field.Type}
	if d.node == nil || !d.node.readsAs(d.to) {
		return datafile.Ranges{all}, nil
	}
	stats, err := f.stripeStats()
	if err != nil {
		return nil, err
	}
	if d.to.IsTimestamp() {
		s, err := f.stripe(number)
		if err != nil {
			return nil, err
		}
		d.zone = f.clockZone(s, d.node)
	}
	if stats != nil && !test.LeafMayMatch(d.decode(stats[number][d.node.id], all)) {
		return nil, nil
	}
	s, err := f.stripe(number)
	if err != nil {
		return nil, err
	}
	groups, err := f.rowIndex(s, d.node)
	if groups == nil {
		return datafile.Ranges{all}, err
	}
	var rows datafile.Ranges
	for g, group := range groups {
		from := all.From + int64(g)*f.stride
		r := datafile.Range{From: from, To: min(from+f.stride, all.To)}
		if test.LeafMayMatch(d.decode(group.stats, r)) {
			rows = rows.Add(r)
		}
	}
	return rows, nil
}

// stripeStats returns a ColumnStatistics message for each stripe and column, or nil.
func (f *File) stripeStats() ([][][]byte, error) {
	key := cache.Key{Kind: "orc stripe statistics", File: f.in.Path}
	return cache.Load(f.in.Cache, key, func() (stripes [][][]byte, size int64, err error) {
		data, err := f.readMetadata(f.stats)
		if err != nil {
			return nil, 0, err
		}
		var p parser
		for _, stripe := range p.fields(data) {
			var columns [][]byte
			for _, column := range p.fields(stripe.bytes) {
				columns = append(columns, column.bytes)
			}
			if len(columns) == len(f.nodes) {
				stripes = append(stripes, columns)
			}
		}
		if len(stripes) != len(f.stripes) {
			stripes = nil
		}
		return stripes, int64(cap(data) + 24*len(stripes)*len(f.nodes)), p.check("the section")
	})
}

// statsDecoder turns a column's ColumnStatistics into what can be trusted of them.
type statsDecoder struct {
	parser
	file *File
	node *node
	to   *types.Type
	zone string
}

func (d *statsDecoder) decode(message []byte, rows datafile.Range) (stats predicate.Stats) {
	count, hasCount := d.find(message, 1)
	hasNull, _ := d.find(message, 10)
	stats.NoNulls = count.size() == rows.To-rows.From && hasNull.number == 0
	stats.AllNull = hasCount && count.number == 0 && hasNull.number != 0
	if count.number > 0 && d.file.writerVersion >= versionBounds {
		stats.Min, stats.Max = d.bounds(message, count.size())
	}
	if d.malformed {
		return predicate.Stats{}
	}
	return stats
}

func (d *statsDecoder) bounds(message []byte, count int64) (low, high types.Value) {
	part := func(number protowire.Number) []byte {
		value, _ := d.find(message, number)
		return value.bytes
	}
	switch version := d.file.writerVersion; d.node.kind {
	case kindByte, kindShort, kindInt, kindLong:
		return d.pair(part(2), 1, func(v protoValue) types.Value { return v.signed() })
	case kindDate:
		return d.pair(part(7), 1, func(v protoValue) types.Value { return v.signed() })
	case kindFloat, kindDouble:
		// A NaN can hide other values from the bounds, and shows in the sum.
		if sum, ok := d.find(part(3), 3); ok && !math.IsNaN(math.Float64frombits(sum.number)) {
			return d.pair(part(3), 1, func(v protoValue) types.Value { return math.Float64frombits(v.number) })
		}
	case kindString, kindVarChar: // not CHAR, whose bounds are padded
		return d.pair(part(4), 1, func(v protoValue) types.Value { return string(v.bytes) })
	case kindBoolean:
		if value, ok := d.find(part(5), 1); ok {
			if trues := d.appendRepeated(nil, value); len(trues) == 1 {
				return trues[0] == count, trues[0] > 0
			}
		}
	case kindDecimal:
		if !d.file.isJava || version >= versionDecimals || d.node.precision > types.MaxShortDecimal {
			return d.pair(part(6), 1, d.decimal)
		}
	case kindTimestamp, kindInstant:
		if version >= versionTimestamps {
			return d.timestamps(part(9))
		}
	}
	return nil, nil
}

// pair returns the fields first and first+1, if both are there.
func (d *statsDecoder) pair(message []byte, first protowire.Number,
	convert func(protoValue) types.Value) (low, high types.Value) {
	lowValue, hasLow := d.find(message, first)
	highValue, hasHigh := d.find(message, first+1)
	if !hasLow || !hasHigh {
		return nil, nil
	}
	return convert(lowValue), convert(highValue)
}

// decimal parses a bound, which is text, if the type holds it exactly.
func (d *statsDecoder) decimal(v protoValue) types.Value {
	whole, fraction, _ := strings.Cut(string(v.bytes), ".")
	if len(whole) > types.MaxDecimalPrecision+1 || len(fraction) > d.to.Scale {
		return nil
	}
	digits, ok := new(big.Int).SetString(whole+fraction+strings.Repeat("0", d.to.Scale-len(fraction)), 10)
	if !ok || digits.BitLen() > 127 {
		return nil
	}
	n := decimal128.FromBigInt(digits)
	if d.to.Layout() == types.Int128s {
		return n
	}
	if short, fits := types.Narrow(n); fits {
		return short
	}
	return nil
}

// timestamps widens the bounds, which are milliseconds. Values in the last second
// of 1969 read a second later than they were written, and writers disagree on how a
// zone applies to the bounds.
func (d *statsDecoder) timestamps(message []byte) (low, high types.Value) {
	margin := int64(2)
	if zone, _ := loadZone(d.zone); zone != time.UTC {
		margin = 2 * 86400
	}
	widened := func(field protowire.Number, by int64) types.Value {
		if millis, ok := d.find(message, field); ok {
			if ticks, fits := d.to.Ticks(millis.signed()/1000+by, 0); fits {
				return ticks
			}
		}
		return nil
	}
	return widened(3, -margin), widened(4, margin)
}
