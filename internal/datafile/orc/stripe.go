package orc

import (
	"fmt"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
)

// The kinds of stream that are read, by their numbers in Stream.Kind.
const (
	streamPresent    = 0
	streamData       = 1
	streamLength     = 2
	streamDictionary = 3
	streamSecondary  = 5
	streamRowIndex   = 6
)

// stripe is a stripe's footer. It is shared through the cache.
type stripe struct {
	stripeInfo
	columns []stripeColumn // by column id
	zone    string         // the writer's time zone, if it recorded one
}

// stripeColumn says where and how a stripe stores one column.
type stripeColumn struct {
	streams        [streamRowIndex + 1]span // by kind; zero if absent
	isDictionary   bool
	isV2           bool // of the integers' run-length encoding
	dictionarySize int64
}

func (f *File) stripe(number int) (*stripe, error) {
	info := f.stripes[number]
	key := cache.Key{Kind: "orc stripe", File: f.in.Path, Part: int64(number)}
	s, err := cache.Load(f.in.Cache, key, func() (*stripe, int64, error) {
		const columnSize = 128
		s := &stripe{stripeInfo: info, columns: make([]stripeColumn, len(f.nodes))}
		data, err := f.readMetadata(info.footer)
		if err == nil {
			err = s.parse(data)
		}
		return s, int64(columnSize * len(s.columns)), err
	})
	if err != nil {
		return nil, fmt.Errorf("stripe %d: %w", number, err)
	}
	return s, nil
}

func (s *stripe) parse(data []byte) error {
	var p parser
	offset, encodings := s.streams.offset, 0
	for field, value := range p.fields(data) {
		switch field {
		case 1:
			kind, _ := p.find(value.bytes, 1)
			column, _ := p.find(value.bytes, 2)
			length, _ := p.find(value.bytes, 3)
			place := span{offset, length.size()}
			if offset = place.end(); offset > s.streams.end() || column.size() >= int64(len(s.columns)) {
				return fault.Corruptf("a stream lies outside its stripe or its schema")
			}
			if kind.number <= streamRowIndex {
				s.columns[column.number].streams[kind.number] = place
			}
		case 2:
			const dictionary, v2 = 1, 2 // the bits of ColumnEncoding.Kind
			kind, _ := p.find(value.bytes, 1)
			size, _ := p.find(value.bytes, 2)
			if encodings == len(s.columns) || kind.number > dictionary|v2 {
				return fault.Corruptf("an encoding is unknown or has no column")
			}
			c := &s.columns[encodings]
			c.isDictionary, c.isV2, c.dictionarySize = kind.number&dictionary != 0, kind.number&v2 != 0, size.size()
			encodings++
		case 3:
			s.zone = string(value.bytes)
		}
	}
	if offset != s.streams.end() || encodings != len(s.columns) {
		return fault.Corruptf("its footer leaves out a stream or an encoding")
	}
	return p.check("its footer")
}

// rowGroup is an entry of a column's row index.
type rowGroup struct {
	positions []int64 // where each of the column's decoders stands at the group's first row
	stats     []byte  // a ColumnStatistics message
}

// rowIndex returns a column's row groups in a stripe, or nil if it has no index.
func (f *File) rowIndex(s *stripe, n *node) ([]rowGroup, error) {
	place := s.columns[n.id].streams[streamRowIndex]
	if place.length == 0 || f.stride == 0 {
		return nil, nil
	}
	key := cache.Key{Kind: "orc row index", File: f.in.Path, Part: place.offset}
	return cache.Load(f.in.Cache, key, func() (groups []rowGroup, size int64, err error) {
		data, err := f.readMetadata(place)
		if err != nil {
			return nil, 0, fmt.Errorf("row index: %w", err)
		}
		var p parser
		for _, entry := range p.fields(data) {
			var group rowGroup
			for field, value := range p.fields(entry.bytes) {
				switch field {
				case 1:
					group.positions = p.appendRepeated(group.positions, value)
				case 2:
					group.stats = value.bytes
				}
			}
			groups = append(groups, group)
		}
		if int64(len(groups)) != (s.rows.To-s.rows.From+f.stride-1)/f.stride {
			groups = nil // it does not say which rows its entries stand for
		}
		const groupSize = 128
		return groups, int64(cap(data) + groupSize*len(groups)), p.check("a row index")
	})
}

// positions is what is left of a row group's positions. Each decoder of a column
// takes its own, in a fixed order.
type positions struct {
	left    []int64
	overrun bool
}

func (p *positions) next() (position int64) {
	if len(p.left) == 0 {
		p.overrun = true
		return 0
	}
	position, p.left = p.left[0], p.left[1:]
	return position
}
