package expr

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var regexpFunctions = []function{
	{
		name: "regexp_matches", aliases: []string{"regexp_like", "regexp", "rlike"}, total: true,
		doc: "regexp_matches(text, pattern[, options]) or text RLIKE pattern: some part matches. Patterns are RE2's; " +
			"the options are i (ignore case), c (heed it), s (a dot matches a newline), n (it does not) and l (plain text)",
		bind: regexpCall{result: types.BooleanType, add: func(out *vector.Vector, r row, p pattern) error {
			putFixed(out, p.needle.mayBeIn(r.text(0)) && p.MatchString(r.text(0)))
			return nil
		}}.bind,
	},
	{
		name: "regexp_full_match", total: true,
		doc: "regexp_full_match(text, pattern[, options]) or text SIMILAR TO pattern: all of it matches",
		bind: regexpCall{result: types.BooleanType, whole: true, add: func(out *vector.Vector, r row, p pattern) error {
			match := p.FindStringIndex(r.text(0))
			putFixed(out, match != nil && match[1]-match[0] == len(r.text(0)))
			return nil
		}}.bind,
	},
	{
		name: "regexp_extract",
		doc:  "regexp_extract(text, pattern[, group[, options]]): that group of the first match, or ''",
		bind: withDefault(3, bigInt(0), regexpCall{result: types.StringType, third: types.BigIntType, add: extractFirst}.bind),
	},
	{
		name: "regexp_extract_all", doc: "regexp_extract_all(text, pattern[, group[, options]]): that group of each match",
		bind: withDefault(3, bigInt(0), regexpCall{result: textsType, third: types.BigIntType, add: extractAll}.bind),
	},
	{
		name: "regexp_replace", bind: regexpCall{result: types.StringType, third: types.StringType, add: replaceMatches}.bind,
		doc: `regexp_replace(text, pattern, new[, options]): replaces the first match, or all with the option g; ` +
			`\1 in new is a group`,
	},
	{
		name: "regexp_split_to_array", aliases: []string{"string_split_regex", "str_split_regex", "regexp_split"}, total: true,
		doc: "regexp_split_to_array(text, pattern[, options]): an array of the parts between matches",
		bind: regexpCall{result: textsType, add: func(out *vector.Vector, r row, p pattern) error {
			for _, part := range p.Split(r.text(0), -1) {
				putText(out.Children[0], part)
			}
			endList(out)
			return nil
		}}.bind,
	},
}

type pattern struct {
	*regexp.Regexp
	global bool
	needle needle
}

// regexpCall is a function of text, a pattern, perhaps a third argument, and options.
type regexpCall struct {
	result, third *types.Type
	whole         bool // it needs the longest match
	add           func(out *vector.Vector, r row, p pattern) error
}

func (f regexpCall) bind(c *Call) (Expr, error) {
	params := []*types.Type{types.StringType, types.StringType}
	if f.third != nil {
		params = append(params, f.third)
	}
	var options string
	if last := len(params); len(c.Args) > last {
		var known bool
		if options, known = constantText(c.Args[last]); !known && !isUntyped(c.Args[last]) {
			return nil, fault.Invalidf("the options of %s must be a text constant", c.Name)
		}
		params = append(params, types.StringType)
	}
	if err := c.accept(params...); err != nil {
		return nil, err
	}
	return parsing(c, f.result, 1, func(text string) (pattern, error) { return f.compile(text, options) }, f.add)
}

func (f regexpCall) compile(text, options string) (p pattern, err error) {
	var flags string
	if strings.Contains(options, "l") {
		text = regexp.QuoteMeta(text)
	}
	for _, option := range options {
		switch {
		case option == 'i' || option == 's':
			flags += "(?" + string(option) + ")"
		case option == 'c':
			flags += "(?-i)"
		case option == 'm' || option == 'n' || option == 'p':
			flags += "(?-s)"
		case option == 'g' && f.third == types.StringType:
			p.global = true
		case option != 'l':
			return p, fault.Invalidf("%q is not an option of this regular expression function", option)
		}
	}
	if _, err = syntax.Parse(text, syntax.Perl); err == nil { // alone, so that it cannot run into the flags
		p.Regexp, err = regexp.Compile(flags + text)
	}
	if err != nil {
		return p, fault.Invalidf("regular expression %.100q: %.200v", text, err)
	}
	if f.whole {
		p.Longest()
	}
	parsed, _ := syntax.Parse(flags+text, syntax.Perl) // it compiled
	p.needle = regexpNeedle(parsed)
	return p, nil
}

// groupOfMatch returns what a group matched, if it took part.
func groupOfMatch(s string, match []int, group int64) (string, bool) {
	if group >= int64(len(match)/2) || match[2*group] < 0 {
		return "", false
	}
	return s[match[2*group]:match[2*group+1]], true
}

func errNoGroup(p pattern, group int64) error {
	return fault.Invalidf("regular expression %.100q has no group %d", p, group)
}

func extractFirst(out *vector.Vector, r row, p pattern) error {
	if r.int(2) < 0 {
		return errNoGroup(p, r.int(2))
	}
	part, _ := groupOfMatch(r.text(0), p.FindStringSubmatchIndex(r.text(0)), r.int(2))
	putText(out, part)
	return nil
}

func extractAll(out *vector.Vector, r row, p pattern) error {
	if r.int(2) < 0 || r.int(2) > int64(p.NumSubexp()) {
		return errNoGroup(p, r.int(2))
	}
	for _, match := range p.FindAllStringSubmatchIndex(r.text(0), -1) {
		if part, found := groupOfMatch(r.text(0), match, r.int(2)); found {
			putText(out.Children[0], part)
		} else {
			out.Children[0].AppendNulls(1)
		}
	}
	endList(out)
	return nil
}

func replaceMatches(out *vector.Vector, r row, p pattern) error {
	s, done, most := r.text(0), 0, 1
	if p.global {
		most = -1
	}
	for _, match := range p.FindAllStringSubmatchIndex(s, most) {
		out.Data, done = append(out.Data, s[done:match[0]]...), match[1]
		if err := appendRewritten(out, r.text(2), s, match); err != nil {
			return err
		}
	}
	putText(out, s[done:])
	return nil
}

func appendRewritten(out *vector.Vector, rewrite, s string, match []int) error {
	for len(out.Data) <= maxResultBytes {
		plain, rest, escaped := strings.Cut(rewrite, `\`)
		switch out.Data = append(out.Data, plain...); {
		case !escaped:
			return nil
		case strings.HasPrefix(rest, `\`):
			out.Data = append(out.Data, '\\')
		case rest != "" && int(rest[0]-'0') < min(10, len(match)/2):
			part, _ := groupOfMatch(s, match, int64(rest[0]-'0'))
			out.Data = append(out.Data, part...)
		default:
			return fault.Invalidf(`in regexp_replace, \ must precede \ or the number of one of the pattern's groups`)
		}
		rewrite = rest[1:]
	}
	return errTooLarge
}
