// Package plan holds the tree that package planner builds and package exec runs.
//
// A column is named by an id that is unique in its plan, never by position, so
// a rule may move, add or drop a node without renumbering anything. A node that
// passes a column on unchanged keeps its id, and lists each column once.
//
// The planner changes a tree in place. Once it is handed on it is read-only,
// and may be run any number of times, also concurrently.
package plan
