// Package pvfs shows catalogs as one tree of files: pvfs://catalog/database/table/path.
//
// A catalog lists its databases, a database its tables, and a table its real files. All goes
// through a user's catalog.Catalog, so what is hidden there is missing here. No path leaves its
// table, no symbolic link is followed, and no result or error tells where the files really lie.
// Only the files of object tables and format tables can be written or deleted.
package pvfs

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/fault"
)

// Scheme starts every virtual path.
const Scheme = "pvfs://"

const (
	maxNameBytes = 255
	maxFileBytes = 768 // with the table's own path, within S3's 1,024 for a key
)

// Path is a place in the tree. Its parts are empty from some one on.
type Path struct {
	Catalog, Database, Table string
	File                     string // within the table, with slashes
}

// Is reports whether text is meant as a virtual path.
func Is(text string) bool {
	return len(text) >= len(Scheme) && strings.EqualFold(text[:len(Scheme)], Scheme)
}

// Parse reads a virtual path. As in Paimon, nothing in it is percent-decoded.
func Parse(text string) (Path, error) {
	if !Is(text) {
		return Path{}, fault.Invalidf("%q is not of the form %scatalog/database/table/path", text, Scheme)
	}
	rest := strings.TrimSuffix(text[len(Scheme):], "/")
	if rest == "" {
		return Path{}, nil
	}
	return Path{}.Join(strings.Split(rest, "/")...)
}

// Join goes down from p. It refuses a name that could mean anything but one entry of a directory.
func (p Path) Join(names ...string) (Path, error) {
	for _, name := range names {
		switch {
		case name == "" || name == "." || name == ".." || strings.ContainsAny(name, `/\`):
			return Path{}, fault.Invalidf(`%q cannot be a name in %s: none is empty, . or .., or holds / or \`, name, p)
		case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
			return Path{}, fault.Invalidf("the name %q in %s must be UTF-8 without control characters", name, p)
		case len(name) > maxNameBytes || len(p.File)+len(name) >= maxFileBytes:
			return Path{}, fault.Invalidf("a name in %s may have at most %d bytes, and a path within a table %d",
				p, maxNameBytes, maxFileBytes)
		}
		p = p.child(name)
	}
	return p, nil
}

func (p Path) child(name string) Path {
	switch {
	case p.Catalog == "":
		p.Catalog = name
	case p.Database == "":
		p.Database = name
	case p.Table == "":
		p.Table = name
	default:
		p.File = path.Join(p.File, name)
	}
	return p
}

// Names returns the names that lead to p from the top.
func (p Path) Names() []string {
	return strings.FieldsFunc(p.String()[len(Scheme):], func(r rune) bool { return r == '/' })
}

// Base returns the last name.
func (p Path) Base() string { return path.Base("/" + p.String()[len(Scheme):]) }

func (p Path) String() string { return Scheme + path.Join(p.Catalog, p.Database, p.Table, p.File) }
