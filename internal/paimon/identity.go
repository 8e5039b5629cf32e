package paimon

// Key tells a table's directory from every other that the process knows. Two catalogs that lead
// to one place have two keys, and meet there as two processes do: each may commit in its own way.
func (t *Table) Key() string { return t.Catalog + "\x00" + t.FS.URI(t.Dir) }

// BranchKey is Key for the table's branch.
func (t *Table) BranchKey() string { return t.Key() + "\x00" + t.Branch }

// PortableName tells a branch from those of other tables, on every server that has its catalog.
func (t *Table) PortableName() string {
	return qualified(t.Catalog, t.Database+"."+t.baseName()+" "+t.branchDir())
}

// String returns [catalog.]db.table, with the branch and the system table that are read.
func (t *Table) String() string { return qualified(t.Catalog, t.NameInCatalog()) }

func qualified(catalog, name string) string {
	if catalog == "" {
		return name
	}
	return catalog + "." + name
}
