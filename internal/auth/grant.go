package auth

import (
	"regexp"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// MainCatalog is the catalog of the grants that name none.
const MainCatalog = "paimon"

// Grant allows reading, or reading and writing. Its text is read:shop.orders,
// write:shop.* or read:*, with double quotes around a name that needs them. Those are
// about MainCatalog alone; read:lake.shop.orders and read:lake.*.* are about another.
type Grant struct {
	Write    bool
	Catalog  string // empty for MainCatalog
	Database string // empty for all
	Table    string // a table or a view; empty for all
}

func (g Grant) includes(other Grant) bool {
	return (g.Write || !other.Write) && g.Catalog == other.Catalog &&
		(g.Database == "" || g.Database == other.Database) && (g.Table == "" || g.Table == other.Table)
}

const (
	bareName = `[^\s.,*"]+`
	anyName  = `(` + bareName + `|"(?:[^"]|"")+")`
)

var (
	grantShape = regexp.MustCompile(`^(read|write):(?:\*|(?:` + anyName + `\.)?(?:\*\.\*|` + anyName + `\.(?:\*|` + anyName + `)))$`)
	bareShape  = regexp.MustCompile(`^` + bareName + `$`)
)

// ParseGrant reads what String writes.
func ParseGrant(text string) (Grant, error) {
	parts := grantShape.FindStringSubmatch(text)
	if parts == nil {
		return Grant{}, fault.Invalidf("the grant %q is not read: or write: followed by [catalog.]database.table, "+
			"[catalog.]database.*, catalog.*.* or *", text)
	}
	g := Grant{Write: parts[1] == "write", Catalog: Qualifier(unquote(parts[2])), Database: unquote(parts[3]), Table: unquote(parts[4])}
	if strings.Contains(g.Database+g.Table, "$") {
		return Grant{}, fault.Invalidf("the grant %q has a $; a table's grant covers its branches and system tables", text)
	}
	return g, nil
}

// Qualifier is a catalog as grants and tables name it: the main one by nothing.
func Qualifier(catalog string) string {
	if catalog == MainCatalog {
		return ""
	}
	return catalog
}

func unquote(name string) string {
	if !strings.HasPrefix(name, `"`) {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
}

func quote(name string) string {
	switch {
	case name == "":
		return "*"
	case bareShape.MatchString(name):
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func (g Grant) String() string {
	text := "read:"
	if g.Write {
		text = "write:"
	}
	if g.Catalog != "" {
		text += quote(g.Catalog) + "."
	} else if g.Database == "" && g.Table == "" {
		return text + "*"
	}
	return text + quote(g.Database) + "." + quote(g.Table)
}

// MarshalText implements encoding.TextMarshaler.
func (g Grant) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (g *Grant) UnmarshalText(text []byte) (err error) {
	*g, err = ParseGrant(string(text))
	return err
}
