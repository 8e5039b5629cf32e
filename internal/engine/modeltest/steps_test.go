package modeltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

const distinctIDs = 30

var partitions = []string{"a", "b", "c/d"}

func (r *run) step() {
	pick(r, []func(){
		r.insertRows, r.insertRows, r.insertRows, r.insertRows, r.insertRows, r.insertRows, r.insertOwnRows,
		r.overwrite, r.update, r.update, r.delete, r.mergeInto, r.mergeInto, r.failToWrite,
		r.alter, r.alter, r.compact, r.compact, r.expire, r.tag, r.rollBack, r.restart,
	})()
}

func pick[T any](r *run, choices []T) T { return choices[r.IntN(len(choices))] }

func (r *run) value(c column) any {
	switch {
	case c.field == fieldID:
		return r.IntN(distinctIDs)
	case c.field == fieldM && r.sequenced:
		return r.floor + r.IntN(5)
	case r.IntN(5) == 0 && (c.field != fieldP || r.key == ""):
		return nil
	case c.field == fieldP:
		return pick(r, partitions)
	case c.isNumber():
		return r.IntN(100) - 20
	}
	return fmt.Sprint("v", r.IntN(1000))
}

func (r *run) newRows(columns []column) []row {
	rows := make([]row, 1+r.IntN(pick(r, []int{2, 8, 30})))
	for i := range rows {
		rows[i] = row{}
		for _, c := range columns {
			rows[i] = rows[i].with(c.field, r.value(c))
		}
	}
	return rows
}

func (r *run) columnsWhere(wanted func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(r.columns), func(c column) bool { return !wanted(c) })
}

// isValue reports whether a column has no part in finding or ordering a row.
func (r *run) isValue(c column) bool { return c.field > fieldP && (c.field != fieldM || !r.sequenced) }

func (r *run) condition() (string, func(row) bool) {
	switch n := r.IntN(distinctIDs); r.IntN(5) {
	case 0:
		return fmt.Sprint("t.id = ", n), func(x row) bool { return x[fieldID] == n }
	case 1:
		return fmt.Sprint("t.id % 3 = ", n%3), func(x row) bool { return x[fieldID].(int)%3 == n%3 }
	case 2:
		p := pick(r, partitions)
		return "t.p = " + literal(p), func(x row) bool { return x[fieldP] == p }
	case 3:
		c := pick(r, r.columns)
		return "t." + c.name + " IS NULL", func(x row) bool { return x[c.field] == nil }
	default:
		c := pick(r, r.columnsWhere(column.isNumber))
		return fmt.Sprintf("t.%s < %d", c.name, n), func(x row) bool { v, ok := x[c.field].(int); return ok && v < n }
	}
}

// write runs a statement that should leave rows, having written or changed count.
func (r *run) write(text string, rows []row, count int) {
	got, err := r.try(text)
	switch {
	case fault.KindOf(err) == fault.Unsupported && r.mayRefuse(text):
		rows = r.rows
	case err != nil:
		r.fail("%v", err)
	case got != int64(count):
		r.fail("the statement counted %d rows, want %d", got, count)
	}
	r.settle(rows)
}

// mayRefuse lists all that the engine may turn down by name.
func (k kind) mayRefuse(text string) bool {
	return k.partitioned && (k.blob && strings.HasPrefix(text, "UPDATE t SET p =") ||
		k.key == "id" && strings.HasPrefix(text, "INSERT OVERWRITE"))
}

func (r *run) insertRows() {
	columns := r.columnsWhere(func(c column) bool { return !r.isValue(c) || r.IntN(6) > 0 })
	rows := r.newRows(columns)
	r.write(fmt.Sprintf("INSERT INTO t (%s) %s", names(columns), values(columns, rows)), r.insert(r.rows, rows), len(rows))
}

func (r *run) insertOwnRows() {
	where, holds := r.condition()
	rows := without(r.rows, func(x row) bool { return !holds(x) })
	r.write("INSERT INTO t SELECT * FROM t WHERE "+where, r.insert(r.rows, rows), len(rows))
}

func (r *run) overwrite() {
	rows, p := r.newRows(r.columns), pick(r, partitions)
	others, clause := without(r.rows, func(x row) bool { return x[fieldP] == p }), " PARTITION (p = "+literal(p)+")"
	switch choice := r.IntN(6); {
	case choice == 0:
		r.execute("TRUNCATE TABLE t")
		r.settle(nil)
	case !r.partitioned:
		r.write("INSERT OVERWRITE t "+values(r.columns, rows), r.insert(nil, rows), len(rows))
	case choice == 1:
		r.execute("TRUNCATE TABLE t" + clause)
		r.settle(others)
	case choice < 4:
		for i := range rows {
			rows[i][fieldP] = p
		}
		columns := r.columnsWhere(func(c column) bool { return c.field != fieldP })
		r.write("INSERT OVERWRITE t"+clause+" "+values(columns, rows), r.insert(others, rows), len(rows))
	default:
		if r.key == "id" { // or a key would leave a partition that it has just come to
			rows = distinct(rows)
		}
		others = without(r.rows, func(old row) bool {
			return slices.ContainsFunc(rows, func(x row) bool { return x[fieldP] == old[fieldP] })
		})
		r.write("INSERT OVERWRITE t "+values(r.columns, rows), r.insert(others, rows), len(rows))
	}
}

func distinct(rows []row) []row { return kind{key: "id"}.insert(nil, rows) }

func (r *run) update() {
	where, holds := r.condition()
	c := pick(r, r.columnsWhere(func(c column) bool { return r.isValue(c) || c.field == fieldP && r.key != "id, p" }))
	value := r.value(c)
	text, assign := literal(value), func(row) any { return value }
	if c.isNumber() && r.IntN(2) == 0 {
		text, assign = "coalesce("+c.name+", 0) + id", func(x row) any { n, _ := x[c.field].(int); return n + x[fieldID].(int) }
	}
	rows, count := slices.Clone(r.rows), 0
	for i, x := range rows {
		if holds(x) {
			rows[i] = x.with(c.field, assign(x))
			count++
		}
	}
	r.write(fmt.Sprintf("UPDATE t SET %s = %s WHERE %s", c.name, text, where), rows, count)
}

func (r *run) delete() {
	where, holds := r.condition()
	rows := without(r.rows, holds)
	r.write("DELETE FROM t WHERE "+where, rows, len(r.rows)-len(rows))
	r.floor += 5 // whether a row beats an older tombstone depends on compaction
}

func (r *run) mergeInto() {
	source, c := distinct(r.newRows(r.columns)), pick(r, r.columnsWhere(r.isValue))
	where, holds := r.condition()
	var rows []row
	count, dropsUnmatched := 0, r.IntN(4) == 0
	for _, x := range r.rows {
		switch i := slices.IndexFunc(source, func(s row) bool { return s[fieldID] == x[fieldID] }); {
		case i < 0 && (!dropsUnmatched || x[fieldID].(int)%2 == 1):
			rows = append(rows, x)
			continue
		case i >= 0 && !holds(x):
			rows = append(rows, x.with(c.field, source[i][c.field]))
		}
		count++
	}
	added := without(source, func(s row) bool {
		return slices.ContainsFunc(r.rows, func(x row) bool { return s[fieldID] == x[fieldID] })
	})
	text := fmt.Sprintf("MERGE INTO t USING (%s) AS u (%s) ON t.id = u.id WHEN MATCHED AND %s THEN DELETE "+
		"WHEN MATCHED THEN UPDATE SET %s = u.%[4]s WHEN NOT MATCHED THEN INSERT *",
		values(r.columns, source), names(r.columns), where, c.name)
	if dropsUnmatched {
		text += " WHEN NOT MATCHED BY SOURCE AND t.id % 2 = 0 THEN DELETE"
	}
	r.write(text, append(rows, added...), count+len(added))
	r.floor += 5
}

func (r *run) failToWrite() {
	rows := r.newRows(r.columns)
	rows = append(rows, rows[0].with(fieldID, nil))
	if _, err := r.try(pick(r, []string{"INSERT INTO t ", "INSERT OVERWRITE t "}) + values(r.columns, rows)); err == nil {
		r.fail("a NULL id was taken")
	}
	r.settle(r.rows)
}

func (r *run) alter() {
	columns := slices.Clone(r.columns)
	i := r.IntN(len(columns))
	var text string
	c := columns[i]
	isFree := c.field >= fieldS && c.typ != "BLOB" // no option names it
	switch choice := r.IntN(5); {
	case choice == 0 && isFree:
		text, columns = "DROP COLUMN "+c.name, slices.Delete(columns, i, i+1)
	case choice == 1 && r.isValue(c) && c.typ != "BLOB":
		columns[i].name += "x"
		text = "RENAME COLUMN " + c.name + " TO " + columns[i].name
	case choice == 2 && r.isValue(c) && c.typ == "INT":
		if columns[i].typ = "BIGINT"; isFree && r.IntN(2) == 0 {
			columns[i].typ = "STRING"
		}
		text = "ALTER COLUMN " + c.name + " TYPE " + columns[i].typ
	case choice == 3 && i > 0:
		text, columns = "ALTER COLUMN "+c.name+" FIRST", slices.Insert(slices.Delete(columns, i, i+1), 0, c)
	default:
		// Names recur, and a column that comes back must be empty.
		added := column{r.nextField, pick(r, []string{"s", "c", "d"}), pick(r, []string{"INT", "INT", "STRING"})}
		if slices.ContainsFunc(columns, func(c column) bool { return c.name[0] == added.name[0] }) {
			return
		}
		r.nextField++
		text, columns = fmt.Sprintf("ADD COLUMN %s %s AFTER %s", added.name, added.typ, c.name), slices.Insert(columns, i+1, added)
	}
	r.execute("ALTER TABLE t " + text)
	r.columns, r.schemas[int64(len(r.schemas))] = columns, columns
	r.settle(r.rows)
}

func (r *run) compact() {
	strategy := pick(r, []string{"", ", compact_strategy => 'minor'"})
	r.execute("CALL sys.compact(table => 'default.t'" + strategy + ")")
	r.settle(r.rows)
}

func (r *run) expire() {
	before, keep := r.retained(), 1+r.IntN(6)
	r.execute(fmt.Sprintf("CALL sys.expire_snapshots(table => 'default.t', retain_max => %d, retain_min => 1, max_deletes => 999)", keep))
	if !r.upkeep && len(r.followers) == 0 {
		if after, want := r.retained(), before[max(0, len(before)-keep):]; !slices.Equal(after, want) {
			r.fail("snapshots %v are left, want %v", after, want)
		}
	}
	r.checkHistory()
}

func (r *run) tag() {
	name := pick(r, []string{"x", "y", "z"})
	if _, exists := r.tags[name]; exists {
		r.execute("CALL sys.delete_tag(table => 'default.t', tag => '" + name + "')")
		delete(r.tags, name)
		r.checkHistory()
	} else if id, ok := r.pickSnapshot(); ok {
		r.execute(fmt.Sprintf("CALL sys.create_tag(table => 'default.t', tag => '%s', snapshot => %d)", name, id))
		r.tags[name] = id
	}
}

// pickSnapshot returns one that hides no rows, and that upkeep is not about to expire.
func (r *run) pickSnapshot() (int64, bool) {
	ids := r.retained()
	if r.upkeep {
		ids = ids[max(0, len(ids)-3):]
	}
	ids = slices.DeleteFunc(ids, func(id int64) bool { return id > r.newest || r.versions[id].hiding })
	if len(ids) == 0 {
		return 0, false
	}
	return pick(r, ids), true
}

func (r *run) rollBack() {
	id, ok := r.pickSnapshot()
	to := fmt.Sprint("snapshot => ", id)
	if name := pick(r, []string{"x", "y", "z"}); r.tags[name] > 0 {
		id, ok, to = r.tags[name], true, "tag => "+literal(name)
	}
	if !ok {
		return
	}
	r.execute("CALL sys.rollback_to(table => 'default.t', " + to + ")")
	maps.DeleteFunc(r.tags, func(_ string, tagged int64) bool { return tagged > id })
	maps.DeleteFunc(r.versions, func(later int64, _ version) bool { return later > id })
	r.newest, r.rows, r.rolledBackTo = id, r.versions[id].rows, id
	r.checkHistory()
}

func (r *run) restart() {
	r.close()
	r.open()
	r.log = append(r.log, "-- a restart")
	if r.IntN(2) == 0 && !r.upkeep {
		r.execute(fmt.Sprintf("CALL sys.remove_orphan_files(table => 'default.t', older_than => '%s')",
			time.Now().UTC().Format("2006-01-02 15:04:05.000")))
	}
	r.checkHistory()
}
