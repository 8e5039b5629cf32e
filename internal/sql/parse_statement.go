package sql

// otherStatements are the first words of statements that the tree cannot hold.
var otherStatements = wordSet(`ABORT ALTER ANALYZE ATTACH BEGIN CACHE CALL CHECKPOINT COMMENT COMMIT COPY DEALLOCATE
	DECLARE DETACH DROP EXECUTE EXPORT GRANT IMPORT INSTALL LOAD LOCK MSCK OPTIMIZE PIVOT PRAGMA PREPARE
	REFRESH RELEASE RENAME REPLACE REVOKE ROLLBACK SAVEPOINT START SUMMARIZE UNCACHE UNPIVOT UPSERT
	VACUUM`)

// After a verb such as CREATE, DROP or SHOW, modifiers and then an object belong to the statement's name.
var (
	modifiers = wordSet(`CREATE CURRENT EXTERNAL GLOBAL LOCAL MATERIALIZED OR REPLACE TEMP TEMPORARY UNIQUE`)
	objects   = wordSet(`BRANCH CATALOG CATALOGS COLUMNS DATABASE FUNCTION FUNCTIONS INDEX MACRO PARTITIONS PROCEDURE
		PROCEDURES ROLE SCHEMA SEQUENCE TABLE TAG TBLPROPERTIES TRANSACTION TRIGGER TYPE USER VIEW VIEWS`)
)

func (p *parser) statement() Statement {
	switch p.tok.key {
	case "SELECT", "WITH", "VALUES", "(":
		return p.query()
	case "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE":
		return p.change()
	case "CREATE":
		return p.create()
	case "DROP", "ALTER", "COMMENT", "CALL":
		if node := p.ddl(); node != nil {
			return node
		}
	case "{":
		return p.escapedProcedure()
	case "KILL":
		return p.kill()
	case "EXPLAIN":
		return p.explain()
	case "SET":
		return p.set()
	case "RESET":
		return p.reset()
	case "USE":
		return p.use()
	case "SHOW":
		return p.show()
	case "DESCRIBE", "DESC":
		return p.describe()
	}
	p.refuseOtherStatement()
	panic(p.unexpected("a statement such as SELECT, INSERT or CREATE TABLE"))
}

func (p *parser) refuseOtherStatement() {
	if verb := p.tok.key; otherStatements[verb] {
		pos := p.advance()
		panic(unsupported(pos, verb+p.objectKind()))
	}
}

// objectKind reads words such as OR REPLACE VIEW, and returns each with a space before it.
func (p *parser) objectKind() string {
	const mostModifiers = 4
	kind := ""
	for n := 0; n < mostModifiers && modifiers[p.tok.key]; n++ {
		kind += " " + p.tok.key
		p.advance()
	}
	if objects[p.tok.key] {
		kind += " " + p.tok.key
	}
	return kind
}

// refuseObject fails if the verb at pos, which is already read, acts on a kind of object that is known.
func (p *parser) refuseObject(pos Pos, verb string) {
	if kind := p.objectKind(); kind != "" {
		panic(unsupported(pos, verb+kind))
	}
}

func (p *parser) atEnd() bool { return p.tok.kind == endToken || p.is(";") }

func (p *parser) insert() *Insert {
	defer p.leave(p.enter())
	node := &Insert{Pos: p.advance()}
	p.refuse("INSERT ", "OR REPLACE", "OR IGNORE", "IGNORE")
	if node.Overwrite = p.accept("OVERWRITE"); !node.Overwrite {
		p.expect("INTO")
	}
	p.skip("TABLE")
	node.Table = p.name("a table's name")
	node.Options = p.hints(nil)
	node.Partition = p.partitionValues(false)
	p.refuse("INSERT with ", "IF NOT EXISTS")
	if p.is("(") && !p.atQuery(1) && p.peek(1).key != "(" {
		node.Columns = p.columnNames()
	}
	node.Options = distinctOptions(p.hints(node.Options))
	p.refuse("INSERT with ", "BY NAME", "DEFAULT VALUES", "REPLACE WHERE")
	node.Source = p.query()
	p.refuse("INSERT with ", "ON CONFLICT", "ON DUPLICATE KEY", "RETURNING")
	return node
}

func (p *parser) explain() *Explain {
	defer p.leave(p.enter())
	node := &Explain{Pos: p.advance()}
	node.Analyze = p.skip("ANALYZE")
	p.refuse("EXPLAIN ", "VERBOSE", "EXTENDED", "FORMATTED", "COST", "CODEGEN", "CREATE")
	if p.is("(") && p.peek(1).isName() && !p.atQuery(1) {
		panic(unsupported(p.tok.pos, "EXPLAIN with options"))
	}
	p.skip("PLAN FOR")
	p.refuseOtherStatement()
	if node.Statement = p.change(); node.Statement == nil {
		node.Statement = p.query()
	}
	return node
}

// kill parses KILL [QUERY] id as the call that it stands for.
func (p *parser) kill() *CallProcedure {
	pos := p.advance()
	p.skip("QUERY")
	return &CallProcedure{Pos: pos, Name: Name{{Pos: pos, Name: "cancel_query"}}, Args: []Argument{{Value: p.expr()}}}
}

func (p *parser) set() *Set {
	node := &Set{Pos: p.advance()}
	p.refuse("SET ", "TIME ZONE", "TRANSACTION", "SESSION CHARACTERISTICS")
	if !p.atEnd() {
		node.Option = new(p.option())
	}
	return node
}

func (p *parser) reset() *Reset {
	node := &Reset{Pos: p.advance()}
	if !p.atEnd() && !p.skip("ALL") {
		node.Key = p.optionKey()
	}
	return node
}

func (p *parser) use() *Use {
	node := &Use{Pos: p.advance()}
	// Alone, each of these words is the name of a database.
	if p.peek(1).isName() {
		node.Catalog = p.skip("CATALOG")
		_ = node.Catalog || p.skip("DATABASE") || p.skip("SCHEMA")
	}
	if node.Catalog {
		node.Name = Name{p.ident("a catalog's name")}
	} else {
		node.Name = p.name("a database's name")
	}
	return node
}
