package blob

import (
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// NextOffset is where the payload of the next record will start.
func (w *Writer) NextOffset() int64 { return w.records + magicSize }

// Packs converts between the descriptors in a key table's data file and references to the
// records of its packs. It belongs to one goroutine.
type Packs struct {
	respell func(uri string) (string, error)
	uris    map[string]string
	encoded []byte
}

// NewPacks returns a converter that passes each URI through respell, which must confine it.
func NewPacks(respell func(uri string) (string, error)) *Packs {
	return &Packs{respell: respell, uris: map[string]string{}}
}

func (p *Packs) uri(given string) (uri string, err error) {
	uri, known := p.uris[given]
	if !known {
		if uri, err = p.respell(given); err == nil {
			p.uris[given] = uri
		}
	}
	return uri, err
}

// URIs lists, once each, those that have been given out.
func (p *Packs) URIs() []string { return slices.Compact(slices.Sorted(maps.Values(p.uris))) }

// Follow appends a reference for each descriptor in src. It is a leaf for Convert.
func (p *Packs) Follow(dst, src *vector.Vector) error {
	for row := range src.Len {
		if src.IsNull(row) {
			dst.AppendNulls(1)
			continue
		}
		d, err := ParseDescriptor(src.Bytes(row))
		if err != nil || d.Length < 0 {
			return fault.Corruptf("a BLOB column holds bytes that are not the descriptor of a record")
		}
		if d.URI, err = p.uri(d.URI); err != nil {
			return err
		}
		AppendRecord(dst, d)
	}
	return nil
}

// Describe is the inverse of Follow.
func (p *Packs) Describe(dst, src *vector.Vector) (err error) {
	for row := range src.Len {
		if src.IsNull(row) {
			dst.AppendNulls(1)
			continue
		}
		d, _ := DescriptorOf(src.Bytes(row))
		if d.URI, err = p.uri(d.URI); err != nil {
			return err
		}
		p.encoded = d.Append(p.encoded[:0])
		dst.AppendBytes(p.encoded)
	}
	return nil
}
