package sql

import (
	"fmt"
	"strings"
)

// Pos is where a node starts in the text or, for an infix or postfix operation, where its operator
// is. Lines and columns count from 1, and a column counts characters.
type Pos struct{ Line, Column int32 }

// Position returns p. Every node embeds a Pos, which makes it a Node.
func (p Pos) Position() Pos { return p }

// Location returns p as error messages give it: "line 1, column 8".
func (p Pos) Location() string { return fmt.Sprintf("line %d, column %d", p.Line, p.Column) }

// Node is any part of a syntax tree.
type Node interface{ Position() Pos }

// Ident is one name, without its quotes and in the case it was written in. Where a name is
// optional, an empty Name means that there is none.
type Ident struct {
	Pos
	Name string
}

// Name is a dotted name of one or more parts, such as catalog.db.table.
type Name []Ident

// Position returns where the first part starts.
func (n Name) Position() Pos { return n[0].Pos }

// Parts returns the text of each part.
func (n Name) Parts() []string {
	parts := make([]string, len(n))
	for i, part := range n {
		parts[i] = part.Name
	}
	return parts
}

// String joins the parts with dots, unquoted, for messages.
func (n Name) String() string { return strings.Join(n.Parts(), ".") }

// Option is one 'key' = 'value' of a hint, a table definition or SET. No list holds a key twice.
type Option struct {
	Pos
	Key, Value string
}

// Type is a data type as written. The parser does not check that the type exists.
type Type struct {
	Pos
	// Name is in upper case, with single spaces and without parameters: "INT", "DOUBLE PRECISION",
	// "TIMESTAMP WITH LOCAL TIME ZONE". T[] and T ARRAY are "ARRAY", and STRUCT is "ROW".
	Name    string
	Params  []int   // the 10 and 2 of DECIMAL(10, 2)
	Key     *Type   // of a MAP
	Elem    *Type   // the element of an ARRAY or MULTISET, the value of a MAP
	Fields  []Field // of a ROW
	NotNull bool
}

// Field is a column of a table definition or a field of a ROW type. Its NOT NULL is in Type.
type Field struct {
	Name    Ident
	Type    *Type
	Comment string
	Default *Literal // of a column
}
