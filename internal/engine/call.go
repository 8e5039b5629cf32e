package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// procedure is what CALL sys.<name> runs. The count that it returns is the statement's.
type procedure struct {
	// params are in order, with a | between the spellings of one. The first few are required;
	// those after "table" are what run asks for, under their first spellings.
	params   string
	required int
	refused  string // parameters of Paimon's that are not built
	run      func(*call) (int64, error)
}

// call is one run of a procedure.
type call struct {
	*Session
	ctx   context.Context
	named string // the catalog in the procedure's name, if it has one
	table *paimon.Table
	args  map[string]string // as text; NULL and '' count as not given
	err   error             // of the first argument that did not parse
}

func (s *Session) prepareCall(tree *sql.CallProcedure, params int) (*Statement, error) {
	home, database, name, err := s.planner().TableName(tree.Name)
	if err != nil {
		return nil, err
	}
	name = strings.ToLower(name)
	p, ok := procedures[name]
	if !ok || len(tree.Name) > 1 && !strings.EqualFold(database, "sys") {
		return nil, fmt.Errorf("%w%s", fault.Unsupportedf("the procedure %s", tree.Name),
			fault.Suggest(name, slices.Sorted(maps.Keys(procedures))))
	}
	names, err := p.match(tree.Args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	st := &Statement{session: s, params: slices.Repeat([]*types.Type{types.StringType}, params)}
	st.update = func(ctx context.Context, params *vector.Batch) (count int64, err error) {
		c := &call{Session: s, ctx: ctx, args: map[string]string{}}
		if len(tree.Name) == 3 {
			c.named = home.Name()
		}
		if err = c.bind(p, names, tree.Args, params); err == nil {
			count, err = p.run(c)
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
		return count, nil
	}
	return st, nil
}

// match returns the parameter that each argument is for.
func (p procedure) match(args []sql.Argument) ([]string, error) {
	params := strings.Fields(p.params + " " + p.refused)
	var names []string
	for i, arg := range args {
		switch given := arg.Name.Name; {
		case given != "":
			i = slices.IndexFunc(params, func(spellings string) bool {
				return slices.Contains(strings.Split(spellings, "|"), strings.ToLower(given))
			})
			if i < 0 {
				return nil, fault.Invalidf("no parameter is named %q%s", given,
					fault.Suggest(given, strings.Fields(strings.ReplaceAll(p.params, "|", " "))))
			}
		case i > 0 && args[i-1].Name.Name != "":
			return nil, fault.Invalidf("an argument without a name cannot follow one with a name")
		case i >= len(params):
			return nil, fault.Invalidf("it takes at most %s", plural(len(params), "argument"))
		}
		name, _, _ := strings.Cut(params[i], "|")
		if slices.Contains(names, name) {
			return nil, fault.Invalidf("%s is given twice", name)
		}
		names = append(names, name)
	}
	return names, nil
}

func (c *call) bind(p procedure, names []string, args []sql.Argument, params *vector.Batch) error {
	if params != nil && params.Len > 1 {
		return fault.Invalidf("a CALL takes one row of parameters, but got %d", params.Len)
	}
	for i, arg := range args {
		value, err := c.planner().Constant(c.ctx, arg.Value, "CALL", types.StringType, params)
		if err != nil {
			return err
		}
		c.args[names[i]], _ = value.(string)
	}
	for _, name := range strings.Fields(p.params)[:p.required] {
		if name, _, _ = strings.Cut(name, "|"); c.args[name] == "" {
			return fault.Invalidf("it needs the argument %s", name)
		}
	}
	for _, name := range strings.Fields(p.refused) {
		if c.args[name] != "" {
			return fault.Unsupportedf("the argument %s", name)
		}
	}
	if !strings.HasPrefix(p.params, "table") {
		return nil
	}
	name, err := parseTableName(c.args["table"])
	if err != nil {
		return err
	}
	if c.named != "" && len(name) == 1 && c.named != c.Catalog().Name() {
		return fault.Invalidf("table %q needs a database, since catalog %q is not the current one", name, c.named)
	}
	if c.named != "" && len(name) == 2 {
		name = append(sql.Name{{Pos: name[0].Pos, Name: c.named}}, name...)
	}
	if c.table, err = c.storedTable(c.ctx, name); err == nil && c.table.Schema.Options.HoldsPlainFiles() {
		return fault.Invalidf("%s is a directory of plain files, which has no snapshots", c.table)
	}
	return err
}

// parseTableName reads db.table, whose parts need quotes only if they hold a dot.
func parseTableName(text string) (name sql.Name, err error) {
	if strings.ContainsAny(text, "`\"") {
		return sql.ParseName(text)
	}
	for part := range strings.SplitSeq(text, ".") {
		name = append(name, sql.Ident{Pos: sql.Pos{Line: 1, Column: 1}, Name: part})
	}
	return name, nil
}

// argument parses an argument, or gives the zero value if there is none.
func argument[T any](c *call, name, expected string, parse func(string) (T, bool)) (value T) {
	if c.args[name] == "" {
		return value
	}
	value, ok := parse(c.args[name])
	if !ok && c.err == nil {
		c.err = fault.Invalidf("%s must be %s, not %q", name, expected, c.args[name])
	}
	return value
}

func (c *call) positive(name string) int64 {
	return argument(c, name, "a positive integer", func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && n > 0
	})
}

func (c *call) flag(name string) bool {
	return argument(c, name, "true or false", func(text string) (bool, bool) {
		return strings.EqualFold(text, "true"), strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	})
}

func (c *call) instant(name string) time.Time {
	return argument(c, name, "a time such as '2024-01-02 03:04:05', or milliseconds since 1970", paimon.ParseInstant)
}

func (c *call) duration(name string) time.Duration {
	return argument(c, name, "a duration such as '7 d'", func(text string) (time.Duration, bool) {
		d, _ := paimon.ParseDuration(text)
		return d, d > 0
	})
}
