package restserver

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/rest"
)

const maxPage = 1000

// page returns the request's page of items, in the order of their keys, as describe gives them.
// It passes over an item for which that is nil, or that has gone since it was listed. A token
// holds the last key, so a change between pages repeats nothing and skips nothing else.
func page[T, R any](c *call, items []T, key func(T) string, describe func(T) (*R, error)) ([]R, rest.Page, error) {
	size := maxPage
	if text := c.query("maxResults"); text != "" {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return nil, rest.Page{}, fault.Invalidf("maxResults must be a number, not %q", text)
		}
		if n > 0 {
			size = min(n, maxPage)
		}
	}
	after, err := base64.RawURLEncoding.DecodeString(c.query("pageToken"))
	if err != nil {
		return nil, rest.Page{}, fault.Invalidf("the pageToken is not one that this server gave")
	}
	items = slices.DeleteFunc(items, func(item T) bool { return len(after) > 0 && key(item) <= string(after) })
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	found := []R{}
	for i, item := range items {
		if len(found) == size {
			return found, rest.Page{NextPageToken: new(base64.RawURLEncoding.EncodeToString([]byte(key(items[i-1]))))}, nil
		}
		switch described, err := describe(item); {
		case err == nil && described != nil:
			found = append(found, *described)
		case err != nil && fault.KindOf(err) != fault.NotFound:
			return nil, rest.Page{}, err
		}
	}
	return found, rest.Page{}, nil
}

func itself[T any](item T) T { return item }

func asItIs[T any](item T) (*T, error) { return &item, nil }

func paged(key string, items any, p rest.Page) map[string]any {
	return map[string]any{key: items, "nextPageToken": p.NextPageToken}
}

// like returns the test of a parameter that is a LIKE pattern, with \ for its escape.
func (c *call) like(parameter string) (func(string) bool, error) {
	const longest = 1024
	pattern := c.query(parameter)
	if pattern == "" {
		return func(string) bool { return true }, nil
	}
	if len(pattern) > longest {
		return nil, fault.Invalidf("%s may have at most %d bytes", parameter, longest)
	}
	var expression strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && r == '\\':
			escaped = true
			continue
		case !escaped && r == '%':
			expression.WriteString(".*")
		case !escaped && r == '_':
			expression.WriteString(".")
		default:
			expression.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped = false
	}
	compiled, err := regexp.Compile("(?s)^" + expression.String() + "$")
	if err != nil || escaped {
		return nil, fault.Invalidf("%s is not a LIKE pattern: %q", parameter, pattern)
	}
	return compiled.MatchString, nil
}

// matching keeps the names that a parameter's pattern matches.
func (c *call) matching(parameter string, names []string) ([]string, error) {
	matches, err := c.like(parameter)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return !matches(name) }), nil
}
