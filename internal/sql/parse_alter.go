package sql

func (p *parser) alterTable(pos Pos) *AlterTable {
	node := &AlterTable{Pos: pos, IfExists: p.skip("IF EXISTS"), Name: p.name("a table's name")}
	p.refuse("ALTER TABLE ... ", "ADD PARTITION", "ADD IF NOT EXISTS", "ADD PRIMARY KEY", "ADD CONSTRAINT", "ADD WATERMARK FOR",
		"DROP PRIMARY KEY", "DROP CONSTRAINT", "MODIFY PRIMARY KEY", "SET LOCATION", "REPLACE COLUMNS", "PARTITION")
	switch {
	case p.skip("RENAME TO"):
		node.RenameTo = p.name("a table's name")
	case p.at("DROP PARTITION (") || p.at("DROP IF EXISTS PARTITION"):
		node.Partitions = p.dropPartitions()
	case p.at("CREATE TAG") || p.at("CREATE OR") || p.at("REPLACE TAG") || p.at("DELETE TAG") ||
		p.at("RENAME TAG") && p.peek(2).key != "TO":
		node.Tag = p.tagChange()
	default:
		node.Changes = p.changes()
	}
	return node
}

func (p *parser) changes() []Change {
	switch {
	case p.accept("ADD"):
		p.skipColumnWord()
		lenient := p.ifNotExists()
		return p.perColumn(func() []Change { return p.addColumn(lenient) })
	case p.accept("DROP"):
		p.skipColumnWord()
		lenient := p.skip("IF EXISTS")
		return p.perColumn(func() []Change { return []Change{{Kind: DropColumn, Column: p.columnPath(), Lenient: lenient}} })
	case p.accept("RENAME"):
		p.skipColumnWord()
		column := p.columnPath()
		p.expect("TO")
		return []Change{{Kind: RenameColumn, Column: column, Text: p.columnName().Name}}
	case p.accept("MODIFY"):
		p.skipColumnWord()
		return p.perColumn(func() []Change {
			change := Change{Kind: ModifyColumn, Column: p.columnPath(), Type: p.partType()}
			return append([]Change{change}, p.columnClauses(change.Column)...)
		})
	case p.accept("ALTER"), p.skip("CHANGE"):
		p.skipColumnWord()
		return p.alterColumn(p.columnPath())
	case p.accept("SET"):
		p.skip("TBLPROPERTIES")
		var changes []Change
		for _, option := range distinctOptions(parenthesised(p, func() []Option { return commaList(p, p.option) })) {
			changes = append(changes, Change{Kind: SetOption, Text: option.Key, Option: option.Value})
		}
		return changes
	case p.accept("RESET"), p.accept("UNSET TBLPROPERTIES"):
		p.skip("IF EXISTS")
		return parenthesised(p, func() []Change {
			return commaList(p, func() Change { return Change{Kind: ResetOption, Text: p.optionKey()} })
		})
	}
	panic(p.unexpected())
}

func (p *parser) skipColumnWord() { _ = p.skip("COLUMN") || p.skip("COLUMNS") }

func (p *parser) columnPath() Name { return p.name("a column name") }

// perColumn parses a list, whose parentheses may be left out.
func (p *parser) perColumn(item func() []Change) (changes []Change) {
	enclosed := p.skip("(")
	for more := true; more; more = p.accept(",") {
		changes = append(changes, item()...)
	}
	if enclosed {
		p.expect(")")
	}
	return changes
}

func (p *parser) addColumn(lenient bool) []Change {
	change := Change{Kind: AddColumn, Column: p.columnPath(), Lenient: lenient}
	p.refuseAs("a computed column", "AS")
	change.Type = p.partType()
	if p.accept("COMMENT") {
		change.Text = p.text()
	}
	// SQL would give the default to the rows that are there, and Paimon cannot.
	p.refuseAs("ADD COLUMN with a DEFAULT (add the column, then SET DEFAULT for new rows)", "DEFAULT")
	p.place(&change)
	return []Change{change}
}

// place parses FIRST or AFTER, if one comes next.
func (p *parser) place(change *Change) bool {
	if change.First = p.accept("FIRST"); !change.First && p.accept("AFTER") {
		change.After = p.columnName().Name
	}
	return change.First || change.After != ""
}

// columnClauses parses a comment and a place, either of which may be missing.
func (p *parser) columnClauses(column Name) (changes []Change) {
	if p.accept("COMMENT") {
		changes = append(changes, Change{Kind: SetColumnComment, Column: column, Text: p.text()})
	}
	if move := (Change{Kind: MoveColumn, Column: column}); p.place(&move) {
		changes = append(changes, move)
	}
	return changes
}

func (p *parser) alterColumn(column Name) []Change {
	change := Change{Column: column}
	switch {
	case p.accept("TYPE"), p.skip("SET DATA TYPE"):
		change.Kind, change.Type = SetType, p.dataType()
		p.refuse("ALTER COLUMN with ", "USING")
	case p.accept("SET NOT NULL"):
		change.Kind = SetNotNull
	case p.accept("DROP NOT NULL"):
		change.Kind = DropNotNull
	case p.accept("SET DEFAULT"):
		change.Kind, change.Value = SetDefault, p.defaultValue()
	case p.accept("DROP DEFAULT"):
		change.Kind = SetDefault
	default:
		if changes := p.columnClauses(column); changes != nil {
			return changes
		}
		panic(p.unexpected())
	}
	return append([]Change{change}, p.columnClauses(column)...)
}

func (p *parser) dropPartitions() *DropPartitions {
	p.expect("DROP")
	node := &DropPartitions{IfExists: p.skip("IF EXISTS")}
	node.Specs = commaList(p, func() []Argument {
		p.expect("PARTITION (")
		spec := commaList(p, func() Argument {
			name := p.columnName()
			p.expect("=")
			return Argument{name, p.expr()}
		})
		p.expect(")")
		return spec
	})
	return node
}

func (p *parser) tagChange() *TagChange {
	node := &TagChange{Create: p.skip("CREATE"), Delete: p.skip("DELETE")}
	node.Replace = p.skip("OR REPLACE") || p.skip("REPLACE")
	renames := p.skip("RENAME")
	p.expect("TAG")
	node.Lenient = node.Delete && p.skip("IF EXISTS") || node.Create && !node.Replace && p.ifNotExists()
	node.Name = p.optionText("a tag's name")
	switch {
	case renames:
		p.expect("TO")
		node.RenameTo = p.optionText("a tag's name")
	case !node.Delete:
		if p.clause("AS OF VERSION") {
			node.Version = p.optionText("a snapshot's id")
		}
		if p.accept("RETAIN") {
			node.Retain = p.optionText("a number") + " " + p.optionText("DAYS, HOURS or MINUTES")
		}
	}
	return node
}
