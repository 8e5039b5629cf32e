package planner

import (
	"github.com/flightd/flightd/catalog/pvfs"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/formattable"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/scan"
)

// pathRelation reads the files that a virtual path names, with the rights that the user has to their table.
func (b *binder) pathRelation(ref *sql.Table, hints paimon.Options) (*relation, error) {
	text := ref.Name[0].Name
	if !pvfs.Is(text) {
		return nil, invalid(ref, "a path in FROM must be %scatalog/database/table/file; a table's name takes no single quotes", pvfs.Scheme)
	}
	if hints.Travels() || ref.Version != nil || ref.Timestamp != nil {
		return nil, at(ref, fault.Unsupportedf("time travel in a file, which has no snapshots,"))
	}
	path, err := pvfs.Parse(text)
	if err != nil {
		return nil, at(ref, err)
	}
	place, err := pvfs.Tree{Catalog: b.Catalog}.Resolve(b.ctx, path)
	if err != nil {
		return nil, err
	}
	root := path
	root.File = ""
	files, err := formattable.OfPath(b.ctx, formattable.Path{
		Table: place.Table, Root: root.String(), Pattern: path.File,
		Explain: func(file string, err error) error {
			inside := place
			inside.Path.File = file
			return inside.Explain(err)
		},
	}, hints)
	if err != nil {
		return nil, err
	}
	table := *place.Table
	table.Name = files.Name // so that no pin takes it for the table itself
	return &relation{table: &table, fields: files.Fields, source: scan.OpenPlain(&table, files)}, nil
}
