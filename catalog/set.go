package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// Main is the name of the catalog that every server has, and in which every session starts.
const Main = auth.MainCatalog

// Set is the catalogs of a server.
type Set struct {
	stores []Store // the main one first
	places *blob.Places
}

// NewSet returns a set of stores, whose names differ by more than case.
func NewSet(main Store, others ...Store) *Set {
	s := &Set{stores: append([]Store{main}, others...), places: new(blob.Places)}
	for _, store := range s.stores {
		if warehouse, ok := store.(*Filesystem); ok {
			s.places.AddWarehouse(warehouse.fs)
		}
	}
	return s
}

// For returns what a user sees of the main catalog, from which In leads to the others.
func (s *Set) For(user *auth.Principal) Catalog { return s.view(s.stores[0], user) }

func (s *Set) view(store Store, user *auth.Principal) Catalog {
	return Catalog{store: store, user: user.In(store.Name()), set: s}
}

// Places tells where the blob files lie of the tables that the set has handed out.
func (s *Set) Places() *blob.Places { return s.places }

// All returns the main catalog, and then those in which the user has a grant. It asks no store.
func (c Catalog) All() []Catalog {
	var all []Catalog
	for i, store := range c.set.stores {
		if other := c.set.view(store, c.user); i == 0 || other.user.MaySeeCatalog() {
			all = append(all, other)
		}
	}
	return all
}

// Names returns the names of All, sorted.
func (c Catalog) Names() []string {
	var names []string
	for _, other := range c.All() {
		names = append(names, other.Name())
	}
	slices.Sort(names)
	return names
}

// In returns the one of All that has a name, in any case.
func (c Catalog) In(name string) (Catalog, error) {
	if name == c.Name() {
		return c, nil
	}
	for _, other := range c.All() {
		if strings.EqualFold(name, other.Name()) {
			return other, nil
		}
	}
	if names := c.Names(); len(names) > 1 {
		return c, notFound(fmt.Sprintf("catalog %q", name), name, names)
	}
	return c, fault.New(fault.NotFound, "catalog %q not found; the only one is %q", name, Main)
}

// Of returns the catalog that handed out a table.
func (c Catalog) Of(t *paimon.Table) Catalog {
	at := slices.IndexFunc(c.set.stores, func(store Store) bool { return store.Name() == t.Catalog })
	return c.set.view(c.set.stores[max(at, 0)], c.user)
}

// HidesNothing reports whether the user may read all of every catalog.
func (c Catalog) HidesNothing() bool {
	return !slices.ContainsFunc(c.set.stores, func(store Store) bool { return !c.user.In(store.Name()).MayReadAll() })
}

// Qualifier is what stands before a database in full names and grants: nothing, in the main catalog.
func (c Catalog) Qualifier() string { return auth.Qualifier(c.Name()) }

// own marks a table from the store as this catalog's. Every table that leaves a Catalog passes here.
func (c Catalog) own(t *paimon.Table, err error) (*paimon.Table, error) {
	if err != nil {
		return nil, err
	}
	if t.Catalog != c.Qualifier() {
		marked := *t
		marked.Catalog, t = c.Qualifier(), &marked
	}
	if _, inWarehouse := c.store.(*Filesystem); !inWarehouse && t.Schema != nil && hasBlobs(t.Schema) {
		c.set.places.AddTable(t.FS, t.Dir)
	}
	return t, nil
}

func hasBlobs(schema *paimon.Schema) bool {
	for _, field := range schema.Fields {
		if field.Type.HasBlob() {
			return true
		}
	}
	return false
}

// Named gives the catalog a name other than Main, before its first use.
func (c *Filesystem) Named(name string) *Filesystem {
	c.name, c.cache = name, c.cache.Within(name)
	return c
}
