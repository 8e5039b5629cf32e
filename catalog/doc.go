// Package catalog finds, creates, renames and drops databases, tables and views.
//
// A name matches exactly, or else ignoring case; so nothing is created whose
// name differs from another's only by case. A catalog remembers nothing between
// calls: what another process creates, alters or deletes is seen at once.
package catalog
