package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// MaxBlobViewChain is the most views between a column and its payload.
const MaxBlobViewChain = 8

// blobView binds blob_view(table, column, row id).
func (b *exprBinder) blobView(args []expr.Expr) (expr.Expr, error) {
	call, err := expr.NewCall("blob_view", args...)
	if err != nil || b.describing() {
		return call, err
	}
	var names [2]string
	for i := range names {
		constant, _ := args[i].(*expr.Constant)
		if constant == nil || constant.Value == nil {
			return nil, fault.Invalidf("blob_view needs the names of a table and a column as constants")
		}
		names[i], _ = constant.Value.(string)
	}
	name := make(sql.Name, strings.Count(names[0], ".")+1)
	for i, part := range strings.Split(names[0], ".") {
		name[i].Name = part
	}
	c, database, base, err := b.TableName(name)
	if err != nil {
		return nil, err
	}
	b.viewHomes = append(b.viewHomes, c)
	table, err := viewedTable(b.ctx, c, database, base)
	if err != nil {
		return nil, err
	}
	fields := table.Schema.Fields
	i := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == names[1] && f.Type.Kind == types.Blob })
	if i < 0 {
		return nil, fault.Invalidf("table %s has no BLOB column %q", table, names[1])
	}
	return expr.BlobView(blob.View{Table: table.NameInCatalog(), FieldID: fields[i].ID}, args[2])
}

func viewedTable(ctx context.Context, c catalog.Catalog, database, name string) (*paimon.Table, error) {
	table, err := c.Table(ctx, database, name)
	if err == nil && (table.System != "" || !table.Options.RowTracking()) {
		return nil, fault.Invalidf("a blob view needs a table with 'row-tracking.enabled', which %s is not", table)
	}
	return table, err
}

// follower turns pointers into references, as one user may, for one worker.
type follower struct {
	ctx      context.Context
	catalog  catalog.Catalog
	resolver *blob.Resolver
	sources  map[string]*scan.Source // by the names in views
}

func (p Planner) newFollower(ctx context.Context) *follower {
	return &follower{ctx: ctx, catalog: p.Catalog, resolver: p.Catalog.Blobs(), sources: map[string]*scan.Source{}}
}

// follow appends to dst the values that src stands for, after so many views.
func (f *follower) follow(dst, src *vector.Vector, mode paimon.BlobMode, views int) (err error) {
	switch mode {
	case paimon.ViewBlobs:
		return f.followViews(dst, src, views)
	case paimon.DescriptorBlobs:
		for i := 0; i < src.Len && err == nil; i++ {
			if src.IsNull(i) {
				dst.AppendNulls(1)
			} else {
				err = f.resolver.Append(f.ctx, dst, blob.Pointer(src.Bytes(i)))
			}
		}
	default:
		dst.Append(src)
	}
	return err
}

// viewedColumn is the cells of one column that some views name.
type viewedColumn struct {
	rows     map[int64]int // by row id, the place in values, or -1
	values   *vector.Vector
	selected []int32
}

func (f *follower) followViews(dst, src *vector.Vector, depth int) error {
	columns := map[blob.View]*viewedColumn{} // by views of row 0
	views := make([]blob.View, src.Len)
	for i := range views {
		if src.IsNull(i) {
			continue
		}
		view, err := blob.ParseView(blob.Pointer(src.Bytes(i)))
		if err != nil {
			return err
		}
		if views[i], view.RowID = view, 0; columns[view] == nil {
			columns[view] = &viewedColumn{rows: map[int64]int{}, values: vector.New(types.BlobType)}
		}
		columns[view].rows[views[i].RowID] = -1
	}
	for view, column := range columns {
		if depth == MaxBlobViewChain {
			return fault.New(fault.Limit, "blob views form a cycle, or a chain of more than %d", MaxBlobViewChain)
		}
		if err := f.read(view, column, depth); err != nil {
			return err
		}
	}
	for i, view := range views {
		if src.IsNull(i) {
			dst.AppendNulls(1)
			continue
		}
		column := columns[blob.View{Table: view.Table, FieldID: view.FieldID}]
		at := column.rows[view.RowID]
		if at < 0 {
			return fault.New(fault.NotFound, "blob view: table %s has no row with _ROW_ID %d", view.Table, view.RowID)
		}
		dst.AppendRange(column.values, at, at+1)
	}
	return nil
}

func (f *follower) source(name string) (_ *scan.Source, err error) {
	if f.sources[name] == nil {
		database, base, _ := strings.Cut(name, ".")
		table, err := viewedTable(f.ctx, f.catalog, database, base)
		if err != nil {
			return nil, err
		}
		f.sources[name], err = scan.Open(f.ctx, table)
		return f.sources[name], err
	}
	return f.sources[name], nil
}

// read fills in the cells that exist.
func (f *follower) read(view blob.View, column *viewedColumn, depth int) error {
	source, err := f.source(view.Table)
	if err != nil {
		return fmt.Errorf("blob view: %w", err)
	}
	fields := source.Fields()
	i := slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == view.FieldID && f.Type.Kind == types.Blob })
	if i < 0 {
		return fault.New(fault.NotFound, "blob view: table %s has no BLOB column with field id %d", view.Table, view.FieldID)
	}
	var ids []types.Value
	for id := range column.rows {
		ids = append(ids, id)
	}
	files, err := source.Plan(f.ctx, scan.Request{
		Columns: []types.Field{paimon.RowIDField, fields[i]}, Outputs: 2, Predicate: predicate.Leaf(predicate.In, paimon.RowIDField, ids...),
	})
	if err != nil {
		return err
	}
	stored := vector.New(types.BlobType)
	err = files.Read(f.ctx, 1, func() ([]scan.Filter, vector.Sink) {
		return []scan.Filter{column}, func(b *vector.Batch) error {
			for row, id := range vector.Values[int64](b.Columns[0]) {
				column.rows[id] = stored.Len + row
			}
			stored.Append(b.Columns[1])
			return nil
		}
	})
	if err != nil {
		return err
	}
	return f.follow(column.values, stored, source.BlobMode(fields[i]), depth+1)
}

// Columns implements scan.Filter.
func (*viewedColumn) Columns() []int { return []int{0} }

// Select implements scan.Filter.
func (c *viewedColumn) Select(b *vector.Batch) ([]int32, error) {
	c.selected = c.selected[:0]
	for row, id := range vector.Values[int64](b.Columns[0]) {
		if _, wanted := c.rows[id]; wanted {
			c.selected = append(c.selected, int32(row))
		}
	}
	return c.selected, nil
}
