package planner

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/systable"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// relation is a table as a statement reads it: a scan, or a system table's rows.
type relation struct {
	table          *paimon.Table
	fields, hidden []types.Field // hidden ones are left out of *
	source         *scan.Source
	rows           *vector.Batch
}

// finder is the catalog's Table or TableToChange.
type finder func(c catalog.Catalog, ctx context.Context, database, name string) (*paimon.Table, error)

// open finds a table under the session's options and a statement's own. The listing
// is nil unless it is a system table of metadata.
func (p Planner) open(ctx context.Context, find finder, name sql.Name, options paimon.Options) (
	*paimon.Table, *systable.Listing, error,
) {
	c, database, base, err := p.TableName(name)
	if err != nil {
		return nil, nil, err
	}
	table, err := find(c, ctx, database, base)
	if err != nil {
		return nil, nil, err
	}
	if table, err = table.WithOptions(ctx, p.Options, options); err != nil {
		return nil, nil, err
	}
	listing, err := systable.Lookup(table)
	return table, listing, err
}

// tableSchema is Schema for a table.
func (p Planner) tableSchema(ctx context.Context, name sql.Name) (*paimon.Schema, error) {
	table, listing, err := p.open(ctx, catalog.Catalog.Table, name, nil)
	switch {
	case err != nil:
		return nil, err
	case listing != nil:
		return &paimon.Schema{Fields: listing.Fields}, nil
	}
	schema := *table.Schema
	if table.Options.Travels() && !table.Options.IsIncremental() {
		version, err := table.Version(ctx)
		if err != nil {
			return nil, err
		}
		schema = *version.Schema
	}
	if table.System == paimon.RowTracking {
		schema.Fields = slices.Concat(schema.Fields, []types.Field{paimon.RowIDField, paimon.SequenceField})
	}
	if table.IsLog() {
		schema.PrimaryKeys = nil
		schema.Fields, err = scan.LogFields(table, schema.Fields)
	}
	return &schema, err
}

func (b *binder) table(ref *sql.Table) (plan.Node, *scope, error) {
	r, err := b.relation(ref)
	if err != nil {
		return nil, nil, err
	}
	table, home := r.table, b.Catalog.Of(r.table).Name()
	var read []plan.ScanColumn
	var results []plan.Result
	for _, field := range slices.Concat(r.fields, r.hidden) {
		column := b.newColumn(field.Name, field.Type)
		b.noteBlobs(column, r.source, field)
		read = append(read, plan.ScanColumn{Column: column, Field: field})
		results = append(results, plan.Result{Name: field.Name, Column: column, Catalog: home, Database: table.Database, Table: table.Name})
	}
	s, err := newScope(results[:len(r.fields)], []string{home, table.Database, table.Name}, ref.Alias)
	if err != nil {
		return nil, nil, err
	}
	s.addHidden(results[len(r.fields):])
	node := &plan.Scan{Source: r.source, Read: read, Outputs: len(read)}
	if r.source == nil {
		return &plan.Values{Header: node.Columns(), Rows: r.rows}, s, nil
	}
	return b.asChanged(node), s, nil
}

// relationKey is the same for the references that read the same rows.
type relationKey struct{ table, options string }

// relation pins a table's snapshot once, however often the statement names the
// table or is bound.
func (b *binder) relation(ref *sql.Table) (*relation, error) {
	options, err := b.tableOptions(ref)
	if err != nil {
		return nil, err
	}
	key := relationKey{fmt.Sprintf("%q %q %q", b.Catalog.Name(), b.Database, ref.Name.Parts()), fmt.Sprintf("%q", options)}
	if ref.IsPath {
		key.table = "'" + ref.Name[0].Name
	}
	if r := b.relations[key]; r != nil {
		return r, nil
	}
	if ref.IsPath {
		r, err := b.pathRelation(ref, options)
		if err == nil {
			b.relations[key] = r
		}
		return r, err
	}
	table, listing, err := b.open(b.ctx, catalog.Catalog.Table, ref.Name, options)
	if err != nil {
		return nil, err
	}
	resolved := relationKey{table.Catalog + "/" + table.NameInCatalog(), key.options}
	if r := b.relations[resolved]; r != nil {
		b.relations[key] = r
		return r, nil
	}
	r := &relation{table: table}
	switch {
	case listing == nil:
		err = r.openScan(b.ctx, b.subject)
	case !listing.Travels && options.Travels():
		err = invalid(ref, "time travel does not apply to %s, which is not part of a snapshot", table)
	case b.describing():
		r.fields, r.rows = listing.Fields, vector.NewBatch(listing.Fields)
	default:
		r.fields = listing.Fields
		r.rows, err = listing.Rows(b.ctx, table)
	}
	if err != nil {
		return nil, err
	}
	b.relations[key], b.relations[resolved] = r, r
	return r, nil
}

func (r *relation) openScan(ctx context.Context, changed *subject) (err error) {
	if r.source, err = changed.open(ctx, r.table); err != nil {
		return err
	}
	r.fields, r.hidden = r.source.Fields(), r.source.HiddenFields()
	if r.table.System == paimon.RowTracking {
		r.fields, r.hidden = slices.Concat(r.fields, r.hidden), nil
	}
	if r.table.IsLog() {
		isExact := r.source.Changes() != nil && r.source.Changes().Mode == scan.Diff
		r.hidden = slices.DeleteFunc(r.hidden, func(f types.Field) bool { return !isExact || f.ID != paimon.RowIDField.ID })
		r.fields, err = scan.LogFields(r.table, r.fields)
	}
	return err
}

// tableOptions returns a table's hints, and the option that its AS OF stands for.
// While a parameter has no value, that is the newest snapshot.
func (b *binder) tableOptions(ref *sql.Table) (paimon.Options, error) {
	options := paimon.Options(OptionMap(ref.Options))
	e, clause, key, valueType := ref.Version, "VERSION AS OF", paimon.VersionOption, types.StringType
	if ref.Timestamp != nil {
		e, clause, key, valueType = ref.Timestamp, "TIMESTAMP AS OF", paimon.TimestampMillisOption, paimon.InstantType
	}
	if e == nil {
		return options, nil
	}
	if options.Travels() {
		return nil, invalid(e, "%s and a hint cannot both choose the snapshot", clause)
	}
	if ref.Version != nil && b.describing() {
		if _, isParam := e.(*sql.Param); isParam {
			valueType = types.BigIntType // what clients are told; a tag's name is taken too
		}
	}
	value, err := b.constant(e, clause, valueType)
	switch {
	case err != nil:
		return nil, err
	case value == nil && b.describing():
		options[paimon.ModeOption] = "latest"
	case value == nil:
		return nil, invalid(e, "%s must not be NULL", clause)
	case ref.Timestamp != nil:
		options[key] = strconv.FormatInt(paimon.InstantMillis(value), 10)
	default:
		options[key] = value.(string)
	}
	return options, nil
}
