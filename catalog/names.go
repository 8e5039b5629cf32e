package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

const (
	databaseSuffix = ".db"
	maxNameLength  = paimon.MaxNameLength - len(databaseSuffix)
	systemDatabase = "sys" // Java's, which hides any real one
)

// checkName refuses a name that cannot safely be a directory's. The $ would
// start the name of a system table or a branch.
func checkName(kind, name string) error {
	switch {
	case len(name) > maxNameLength:
		return fault.Invalidf("a %s name may have at most %d bytes, not %d", kind, maxNameLength, len(name))
	case strings.TrimSpace(name) == "":
		return fault.Invalidf("a %s name cannot be blank", kind)
	case strings.HasPrefix(name, "."):
		return fault.Invalidf("%s name %q cannot start with a dot", kind, name)
	case strings.ContainsAny(name, `/\$`):
		return fault.Invalidf(`%s name %q cannot contain /, \ or $`, kind, name)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fault.Invalidf("%s name %q must be UTF-8 without control characters", kind, name)
	}
	return nil
}

// checkNewName also refuses what Java could not open: its paths take the text
// before a colon for a scheme.
func checkNewName(kind, name string) error {
	if err := checkName(kind, name); err != nil {
		return err
	}
	if strings.Contains(name, ":") {
		return fault.Invalidf("%s name %q cannot contain a colon", kind, name)
	}
	return nil
}

// matches returns the names that name can mean.
func matches(name string, names []string) []string {
	if slices.Contains(names, name) {
		return []string{name}
	}
	return slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !strings.EqualFold(n, name) })
}

// pick returns the one of names that name means. what describes it in an error.
func pick(what, name string, names []string) (string, error) {
	switch found := matches(name, names); len(found) {
	case 0:
		return "", notFound(what, name, names)
	case 1:
		return found[0], nil
	default:
		return "", unresolved{fault.Invalidf("%s is ambiguous: it could be %q or %q", what, found[0], found[1]), what}
	}
}

// unresolved is the error of a name that means no one thing. It may give other names.
type unresolved struct {
	error
	what string
}

func (u unresolved) Unwrap() error { return u.error }

func notFound(what, name string, names []string) error {
	return unresolved{fault.New(fault.NotFound, "%s not found%s", what, fault.Suggest(name, names)), what}
}

func describe(kind, db, name string) string { return fmt.Sprintf("%s %q", kind, db+"."+name) }

func errIsView(db, name string) error { return fault.Invalidf("%s.%s is %w", db, name, ErrView) }

func errIsTable(db, name string) error {
	return fault.Invalidf("%s.%s is a table, not a view", db, name)
}

// objectName is table[$branch_x][$system].
type objectName struct{ table, branch, system string }

func parseObjectName(name string) (objectName, error) {
	parts := strings.SplitN(name, "$", 4)
	object, rest := objectName{table: parts[0]}, parts[1:]
	if len(rest) > 0 {
		if branch, ok := strings.CutPrefix(rest[0], paimon.BranchPrefix); ok && !paimon.IsBlank(branch) {
			object.branch, rest = branch, rest[1:]
		}
	}
	if len(rest) > 1 || slices.Contains(rest, "") {
		return object, fault.Invalidf("table name %q is not of the form table, table$system, "+
			"table$branch_name or table$branch_name$system", name)
	}
	if len(rest) == 1 {
		object.system = strings.ToLower(rest[0])
	}
	return object, nil
}

// within returns what the name means, given its table, which it may change.
func (o objectName) within(ctx context.Context, t *paimon.Table) (_ *paimon.Table, err error) {
	if o.branch != "" {
		if t, err = t.OnBranch(ctx, o.branch); err != nil {
			return nil, err
		}
		t.Name += "$" + paimon.BranchPrefix + o.branch
	}
	if t.System = o.system; o.system != "" {
		t.Name += "$" + o.system
	}
	return t, nil
}
