// Package auth says who may do what.
//
// A Principal answers every question of access, and catalog.Catalog asks them for
// every front end. The names in a question are those that the catalog stores, not
// those that a client typed, and they match a grant's exactly. Writing includes
// reading. A nil Principal may do nothing.
package auth

import "slices"

// Principal is a user and what the user may do. It is never changed: when grants
// change, later calls get another.
type Principal struct {
	Name string
	// Admin may read and write everything, and see and cancel anyone's statements.
	Admin  bool
	Grants []Grant
	Groups []string // through which an OIDC user has some of those rights

	catalog string // that questions are about; empty for MainCatalog
}

// In returns p for questions about the databases of a catalog. Without it they are about MainCatalog.
func (p *Principal) In(catalog string) *Principal {
	if catalog = Qualifier(catalog); p == nil || p.catalog == catalog {
		return p
	}
	in := *p
	in.catalog = catalog
	return &in
}

// Everyone is the caller wherever there are no logins.
var Everyone = &Principal{Name: "anonymous", Admin: true}

// has reports whether one grant includes all of wanted.
func (p *Principal) has(wanted Grant) bool {
	if p == nil {
		return false
	}
	wanted.Catalog = p.catalog
	return p.Admin || slices.ContainsFunc(p.Grants, func(g Grant) bool { return g.includes(wanted) })
}

// MayRead reports whether p may read a table or a view, with its branches and system tables.
func (p *Principal) MayRead(db, table string) bool { return p.has(Grant{Database: db, Table: table}) }

// MayWrite reports whether p may create, change and drop a table or a view.
func (p *Principal) MayWrite(db, table string) bool {
	return p.has(Grant{Write: true, Database: db, Table: table})
}

// MayReadAll reports whether nothing in the catalog is hidden from p.
func (p *Principal) MayReadAll() bool { return p.has(Grant{}) }

// MayWriteDatabase reports whether p may create and drop a database, and write all that it holds.
func (p *Principal) MayWriteDatabase(db string) bool { return p.has(Grant{Write: true, Database: db}) }

// MayWriteSomething reports whether p has any grant to write, in any catalog.
func (p *Principal) MayWriteSomething() bool {
	return p != nil && (p.Admin || slices.ContainsFunc(p.Grants, func(g Grant) bool { return g.Write }))
}

// MaySeeDatabase reports whether p has a grant on anything in a database.
func (p *Principal) MaySeeDatabase(db string) bool {
	return p.MayReadAll() || p != nil && slices.ContainsFunc(p.Grants, func(g Grant) bool { return g.Catalog == p.catalog && g.Database == db })
}

// MaySeeCatalog reports whether p has a grant on anything in the catalog.
func (p *Principal) MaySeeCatalog() bool {
	return p != nil && (p.Admin || slices.ContainsFunc(p.Grants, func(g Grant) bool { return g.Catalog == p.catalog }))
}

// Is reports whether p is the named user, who alone may use that user's sessions, handles and tickets.
func (p *Principal) Is(user string) bool { return p != nil && p.Name == user }

// MayOversee reports whether p may see and cancel the named user's statements.
func (p *Principal) MayOversee(user string) bool { return p.Is(user) || p != nil && p.Admin }

// Equal reports whether both are the same user with the same rights.
func (p *Principal) Equal(other *Principal) bool {
	return p != nil && other != nil &&
		(p == other || p.Name == other.Name && p.Admin == other.Admin && slices.Equal(p.Grants, other.Grants))
}
