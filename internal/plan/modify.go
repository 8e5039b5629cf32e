package plan

import "github.com/flightd/flightd/internal/types"

// Modify is an UPDATE, a DELETE or a MERGE for one row of parameters. It is not a
// node: the engine applies the rows that Changes yields.
type Modify struct {
	// Changes has a column of Action, one of the old row's locator, and then the
	// columns of Row. A row that is inserted has no locator.
	Changes *Output
	// Row is the table's columns and, with row tracking, the row id: the new values or,
	// of a row that is deleted, the old. It is empty where a locator is enough.
	Row []types.Field
	// Assigned are the positions of the columns that an update may change.
	Assigned []int
	Inserts  bool
	Repeats  Repeats
	// Partitions says that whole partitions are deleted. Then Changes has a row for each,
	// with the partition columns and the number of its rows.
	Partitions bool
}

// Action is what happens to a row.
type Action = int32

// The actions.
const (
	Keep Action = iota // a row of the table has a match, but no clause is for it
	InsertRow
	UpdateRow
	DeleteRow
	// MoveRow plus a column's position is an update that changes a column which cannot be.
	MoveRow
)

// Repeats says whether Changes can name a row of the table twice, and what that means.
type Repeats uint8

// The meanings of a repetition.
const (
	NoRepeats Repeats = iota
	IgnoreRepeats
	RefuseRepeats
)
