package expr

import (
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/version"
)

// Context is what stays the same throughout one statement.
type Context struct {
	Now               time.Time
	Catalog, Database string
	BlobURL           func(blob.Descriptor) string // may be nil
}

// NewCall is the package's NewCall, and also binds the functions that read c.
func (c Context) NewCall(name string, args ...Expr) (Expr, error) {
	if f := functions[name]; f != nil && f.ofContext != nil && len(args) == 0 {
		return f.ofContext(c), nil
	}
	e, err := NewCall(name, args...)
	if call, ok := e.(*Call); ok && err == nil && name == blobURLFunction.name {
		return bindBlobURL(c.BlobURL)(call)
	}
	return e, err
}

var clockFunctions = []function{
	{
		name: "now", aliases: []string{"current_timestamp", "get_current_timestamp", "transaction_timestamp"},
		doc:       "now(): the instant at which the statement began",
		ofContext: func(c Context) Expr { return NewConstant(c.Now.UnixMicro(), instantType) },
	},
	{
		name: "localtimestamp", doc: "localtimestamp: now() as a timestamp in UTC",
		ofContext: func(c Context) Expr { return NewConstant(c.Now.UnixMicro(), timestampType) },
	},
	{
		name: "current_date", aliases: []string{"today", "curdate"}, doc: "current_date: the date of now() in UTC",
		ofContext: func(c Context) Expr { return NewConstant(momentOf(c.Now).days, types.DateType) },
	},
	{
		name: "current_time", aliases: []string{"localtime", "curtime"}, doc: "current_time: the time of now() in UTC",
		ofContext: func(c Context) Expr { return NewConstant(momentOf(c.Now).nanos/1e6, timeType) },
	},
}

var sessionFunctions = []function{
	{
		name: "current_catalog", doc: "current_catalog: the catalog's name",
		ofContext: func(c Context) Expr { return Text(c.Catalog) },
	},
	{
		name: "current_schema", aliases: []string{"current_database", "database"},
		doc:       "current_schema: the session's database, which clients call a schema",
		ofContext: func(c Context) Expr { return Text(c.Database) },
	},
	{name: "version", doc: "version(): the server's version", ofContext: func(Context) Expr { return Text(version.String()) }},
}
