// Package catalog finds, creates, renames and drops databases, tables and views.
//
// A name matches exactly, or else ignoring case; so nothing is created whose
// name differs from another's only by case. A catalog remembers nothing between
// calls: what another process creates, alters or deletes is seen at once.
//
// A Store holds them, and a Catalog is what one user sees of a store. All access is
// decided there, so nothing above this package is handed a Store. A Set is a server's
// stores, and from any Catalog of it In leads to the user's others.
package catalog
