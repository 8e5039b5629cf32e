package iceberg

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"strconv"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

const (
	puffinMagic = "PFA1"
	// rowPositionID is Iceberg's field id of _pos.
	rowPositionID = 2147483645
)

// writeVectors lists the deletion vectors of files, which have the given URIs. Java points at
// Paimon's index files, which readers that expect a Puffin footer cannot open, so each
// vector is copied to a Puffin file. Its name follows from its content, so it is written once.
func (b *builder) writeVectors(ctx context.Context, files []*paimon.Entry, uris []string) error {
	vectors, err := b.vectors(ctx, b.source)
	if err != nil {
		return err
	}
	var entries []*entry
	for i, e := range files {
		v := vectors[e.FileID()]
		if v == nil {
			continue
		}
		name := b.dir.file(uuid.NewSHA1(uuid.NameSpaceURL, []byte(v.Index.Name+uris[i])).String() + ".puffin")
		content, f, err := b.puffin(ctx, v, e.File.Rows, uris[i])
		if err != nil {
			return err
		}
		if err := publishOnce(ctx, b.dir.fs, name, content); err != nil {
			return err
		}
		f.Path = b.dir.fs.URI(name)
		entries = append(entries, newEntry(b.source.ID, e.Partition, f))
	}
	return b.writeManifests(ctx, deletes, entries)
}

func publishOnce(ctx context.Context, files storage.FS, name string, content []byte) error {
	found, err := files.Exists(ctx, name)
	if err == nil && !found {
		err = files.Publish(ctx, name, content)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// puffin returns a Puffin file of one vector, and its description.
func (b *builder) puffin(ctx context.Context, v *paimon.DeletionVector, rows int64, dataURI string) ([]byte, dataFile, error) {
	positions, err := b.table.DeletedPositions(ctx, v, rows)
	if err != nil {
		return nil, dataFile{}, err
	}
	content, err := paimon.AppendDeletionVector([]byte(puffinMagic), positions, true)
	f := dataFile{
		Content: deletes, Format: "puffin", Rows: int64(positions.GetCardinality()), Referenced: &dataURI,
		Offset: new(int64(len(puffinMagic))), Length: new(int64(len(content) - len(puffinMagic))),
	}
	footer := jsonText(object{"blobs": []object{{
		"type": "deletion-vector-v1", "fields": []int{rowPositionID}, "snapshot-id": -1, "sequence-number": -1,
		"offset": f.Offset, "length": f.Length,
		"properties": object{"referenced-data-file": dataURI, "cardinality": strconv.FormatInt(f.Rows, 10)},
	}}})
	content = append(append(content, puffinMagic...), footer...)
	content = binary.LittleEndian.AppendUint32(content, uint32(len(footer)))
	content = append(binary.LittleEndian.AppendUint32(content, 0), puffinMagic...) // no flags
	f.Size = int64(len(content))
	return content, f, err
}
