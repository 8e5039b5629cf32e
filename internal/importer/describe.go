package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/flightd/flightd/internal/types"
)

// describe says what is about to happen.
func (j *job) describe(p *plan, exists bool) {
	switch {
	case j.target != nil && p.byPosition:
		j.sayf("Appending %s to %s, by position since there is no header:", j.inputs, j.Table)
	case j.target != nil:
		j.sayf("Appending %s to %s:", j.inputs, j.Table)
	case exists:
		j.sayf("Replacing %s, and its history, with %s:", j.Table, j.inputs)
	default:
		j.sayf("Creating %s from %s:", j.Table, j.inputs)
	}
	var lines [][3]string
	for _, c := range p.columns {
		lines = append(lines, [3]string{c.Name, c.Type.Name(), p.remarks(c)})
	}
	if j.target != nil {
		given := types.Names(p.fields())
		for _, f := range j.target.fields {
			if slices.Contains(given, f.Name) {
				continue
			}
			filler := "NULL"
			if j.target.hasDefault[f.Name] {
				filler = "its default"
			}
			lines = append(lines, [3]string{f.Name, f.Type.Name(), "not given, so " + filler})
		}
	}
	const widest = 32 // so that one long name or type does not push all others aside
	var widths [2]int
	for _, line := range lines {
		for i := range widths {
			widths[i] = min(max(widths[i], uniseg.StringWidth(line[i])), widest)
		}
	}
	for _, line := range lines {
		j.Say(strings.TrimRight("  "+pad(line[0], widths[0])+pad(line[1], widths[1])+line[2], " "))
	}
	for _, note := range j.inputs.notes {
		j.Say(note)
	}
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", 2+max(0, width-uniseg.StringWidth(text)))
}

func (p *plan) remarks(c column) string {
	var remarks []string
	if slices.Contains(p.primaryKey, c.Name) {
		remarks = append(remarks, "primary key")
	}
	if slices.Contains(p.partitionBy, c.Name) {
		remarks = append(remarks, "partition")
	}
	if c.inFolder {
		remarks = append(remarks, "from the folders' names")
	} else if c.original != c.Name {
		remarks = append(remarks, fmt.Sprintf("from %q", c.original))
	}
	return strings.Join(remarks, ", ")
}

func (j *job) describeChanges(before, after *plan) {
	for _, c := range after.columns {
		if old := before.typeOf(c.original); old == nil {
			j.sayf("  %s is a further column, of %s", c.Name, c.Type.Name())
		} else if old.Name() != c.Type.Name() {
			j.sayf("  %s is %s, not %s", c.Name, c.Type.Name(), old.Name())
		}
	}
}

// typeOf returns nil if the files' column is not stored.
func (p *plan) typeOf(original string) *types.Type {
	if i := slices.IndexFunc(p.columns, func(c column) bool { return c.original == original }); i >= 0 {
		return p.columns[i].Type
	}
	return nil
}

// count spells a number of things, as in "1,200 rows".
func count(n int64, thing string) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if n != 1 {
		thing += "s"
	}
	return digits + " " + thing
}

func size(bytes int64) string {
	value, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	if bytes < 1024 {
		return fmt.Sprint(bytes, " B")
	}
	for value >= 1024 && len(units) > 1 {
		value, units = value/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %s", value, units[0])
}
