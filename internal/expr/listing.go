package expr

import (
	"cmp"
	"slices"
)

// Listed is one name by which SQL calls a function.
type Listed struct{ Name, Kind, Doc string }

// Listing returns the scalar, aggregate and window functions, sorted by name.
func Listing() []Listed {
	var all []Listed
	for _, family := range families {
		for _, f := range family.functions {
			for _, name := range f.callNames() {
				all = append(all, Listed{name, "scalar", f.doc})
			}
		}
	}
	for name, f := range aggregates {
		all = append(all, Listed{name, "aggregate", f.doc})
	}
	for name, f := range windowFunctions {
		all = append(all, Listed{name, "window", f.doc})
	}
	slices.SortFunc(all, func(a, b Listed) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
	return all
}
