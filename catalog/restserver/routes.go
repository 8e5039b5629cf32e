package restserver

import (
	"net/http"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/rest"
)

type route struct {
	method, path string // after /v1/prefix/, with an asterisk for a name
	writes       bool
	handle       func(*call) (any, error)
}

const (
	reads, writes     = false, true
	get, post, remove = http.MethodGet, http.MethodPost, http.MethodDelete

	database = "databases/*"
	table    = database + "/tables/*"
	view     = database + "/views/*"
)

var routes = []route{
	{get, "databases", reads, (*call).listDatabases},
	{post, "databases", writes, (*call).createDatabase},
	{get, database, reads, (*call).getDatabase},
	{post, database, writes, (*call).alterDatabase},
	{remove, database, writes, (*call).dropDatabase},

	{get, "tables", reads, (*call).listAllTables},
	{get, "tables/id/*", reads, (*call).getTableByID},
	{post, "tables/rename", writes, (*call).renameTable},
	{get, database + "/tables", reads, (*call).listTables},
	{get, database + "/table-details", reads, (*call).listTableDetails},
	{post, database + "/tables", writes, (*call).createTable},
	{get, table, reads, (*call).getTable},
	{post, table, writes, (*call).alterTable},
	{remove, table, writes, (*call).dropTable},
	{get, table + "/token", reads, (*call).token},
	{post, table + "/auth", reads, (*call).authorize},

	{post, table + "/commit", writes, (*call).commit},
	{get, table + "/snapshot", reads, (*call).latestSnapshot},
	{get, table + "/snapshots", reads, (*call).listSnapshots},
	{get, table + "/snapshots/*", reads, (*call).getSnapshot},
	{post, table + "/rollback", writes, (*call).rollback},
	{get, table + "/partitions", reads, (*call).listPartitions},
	{post, table + "/partitions/list-by-names", reads, (*call).findPartitions},

	{get, table + "/tags", reads, (*call).listTags},
	{post, table + "/tags", writes, (*call).createTag},
	{get, table + "/tags/*", reads, (*call).getTag},
	{remove, table + "/tags/*", writes, (*call).deleteTag},
	{get, table + "/branches", reads, (*call).listBranches},
	{post, table + "/branches", writes, (*call).createBranch},
	{remove, table + "/branches/*", writes, (*call).deleteBranch},
	{post, table + "/branches/*/forward", writes, (*call).fastForward},
	{get, table + "/consumers", reads, (*call).listConsumers},
	{post, table + "/consumers/reset", writes, (*call).resetConsumer},

	{get, "views", reads, (*call).listAllViews},
	{post, "views/rename", writes, (*call).renameView},
	{get, database + "/views", reads, (*call).listViews},
	{get, database + "/view-details", reads, (*call).listViewDetails},
	{post, database + "/views", writes, (*call).createView},
	{get, view, reads, (*call).getView},
	{post, view, writes, (*call).alterView},
	{remove, view, writes, (*call).dropView},

	// Engines ask for functions whether or not anyone uses them.
	{get, "functions", reads, none("functions")},
	{get, database + "/functions", reads, none("functions")},
	{get, database + "/function-details", reads, none("functionDetails")},
	{get, database + "/functions/*", reads, noFunction},
	{remove, database + "/functions/*", reads, noFunction},
}

func none(key string) func(*call) (any, error) {
	return func(*call) (any, error) { return paged(key, []string{}, rest.Page{}), nil }
}

func noFunction(c *call) (any, error) {
	return nil, about(rest.ResourceFunction, c.names[1], fault.New(fault.NotFound, "function %q not found", c.names[1]))
}

// route finds the request's route, and sets c.catalog and c.names.
func (c *call) route() (route, error) {
	path := rest.EncodedPath(c.Request)
	if path == rest.ConfigPath && c.Method == get {
		return route{handle: (*call).config}, nil
	}
	segments, err := rest.Segments(path)
	if err != nil || len(segments) < 3 {
		return route{}, fault.Invalidf("a path starts with /v1/ and the prefix that %s gives", rest.ConfigPath)
	}
	if err := c.enter(segments[1]); err != nil {
		return route{}, err
	}
	for _, r := range routes {
		if r.method == c.Method && c.matches(r.path, segments[2:]) {
			return r, nil
		}
	}
	return route{}, fault.Unsupportedf("the call %s %s", c.Method, path)
}

func (c *call) matches(pattern string, segments []string) bool {
	if strings.Count(pattern, "/")+1 != len(segments) {
		return false
	}
	c.names = nil
	for i, wanted := range strings.Split(pattern, "/") {
		if wanted == "*" {
			c.names = append(c.names, segments[i])
		} else if wanted != segments[i] {
			return false
		}
	}
	return true
}
