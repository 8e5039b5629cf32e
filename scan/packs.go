package scan

import (
	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// packedColumn turns the descriptors in a key table's file into references to the table's packs.
type packedColumn struct {
	datafile.Column
	file  *file
	packs *blob.Packs
	out   *vector.Vector
}

func (s *segment) packedColumn(field types.Field) (datafile.Column, error) {
	f := s.files[0]
	stored, ok := f.field(field.ID)
	if !ok {
		return newConstant(field.Type, nil), nil
	}
	stored.Type = blob.AsBytes(stored.Type)
	descriptors, err := f.column(stored, blob.AsBytes(field.Type))
	if err != nil {
		return nil, err
	}
	packs := blob.NewPacks(func(uri string) (string, error) {
		name, err := f.table.PackPath(uri)
		if err != nil {
			return "", err
		}
		uri = f.table.FS.URI(name)
		if e := s.source.editing; e != nil {
			e.packs.Store(uri, true)
		}
		return uri, nil
	})
	return &packedColumn{descriptors, f, packs, vector.New(field.Type)}, nil
}

func (c *packedColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	descriptors, err := c.Column.Read(from, n, picks)
	if err != nil {
		return nil, err
	}
	c.out.Reset()
	return c.out, c.file.explain(blob.Convert(c.out, descriptors, c.packs.Follow))
}

// HasReadPack reports whether a source from OpenToEdit has given out a reference to the pack with
// a URI. Such a pack lasts as long as the source's snapshot.
func (s *Source) HasReadPack(uri string) bool {
	_, ok := s.editing.packs.Load(uri)
	return ok
}
