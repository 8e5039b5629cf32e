package textfile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// reading is one way to understand a column's text.
type reading struct {
	t *types.Type
	spelling
}

// numberReadings come twice among the readings: for plain numbers, and then for amounts.
var numberReadings = []reading{
	{types.BigIntType, spelling{}},
	{types.DoubleType, spelling{decimal: '.'}},
	{types.DoubleType, spelling{decimal: ','}},
	{types.BigIntType, spelling{decimal: '.', group: ','}},
	{types.BigIntType, spelling{decimal: ',', group: '.'}},
	{types.DoubleType, spelling{decimal: '.', group: ','}},
	{types.DoubleType, spelling{decimal: ',', group: '.'}},
}

// readings are in the order of preference.
var readings = func() []reading {
	all := slices.Clone(numberReadings)
	for _, r := range numberReadings {
		r.isAmount, r.unit = true, anyUnit
		all = append(all, r)
	}
	all = append(all, reading{t: types.BooleanType}, reading{t: &types.Type{Kind: types.Time, Precision: 3}})
	for _, firstYear := range []int{0, 1950} { // a hint replaces the second
		for _, order := range []dateOrder{noOrder, dayFirst, monthFirst} {
			for _, t := range []*types.Type{types.DateType, types.TimestampOf(6), types.TimestampOf(9), {Kind: types.TimestampLTZ, Precision: 6}} {
				all = append(all, reading{t, spelling{order: order, firstYear: firstYear}})
			}
		}
	}
	for i := range all {
		all[i].exact = true
	}
	return all
}()

// readingSet has a bit for each reading.
type readingSet uint64

func readingsWhere(test func(reading) bool) (set readingSet) {
	for i, r := range readings {
		if test(r) {
			set |= 1 << i
		}
	}
	return set
}

var (
	allReadings = readingsWhere(func(reading) bool { return true })
	numbers     = readingsWhere(func(r reading) bool { return r.t.IsNumeric() })
	amounts     = readingsWhere(func(r reading) bool { return r.isAmount })
	moments     = readingsWhere(func(r reading) bool { return r.t.Kind == types.Date || r.t.IsTimestamp() })
	shortYears  = readingsWhere(func(r reading) bool { return r.firstYear != 0 })
	withPoint   = readingsWhere(func(r reading) bool { return r.decimal == '.' })
	withComma   = readingsWhere(func(r reading) bool { return r.decimal == ',' })
	dayFirsts   = readingsWhere(func(r reading) bool { return r.order == dayFirst })
	monthFirsts = readingsWhere(func(r reading) bool { return r.order == monthFirst })
)

func (set readingSet) first() reading { return readings[bits.TrailingZeros64(uint64(set))] }

// prober tries readings on values.
type prober struct {
	parsers []parser
	scratch []*vector.Vector

	// Where the values at hand lie.
	file, offset int
	chunk        *chunk
}

func (p *prober) place() string {
	if p.file > 1 {
		return fmt.Sprintf("file %d, %s", p.file, p.chunk.placeOf(p.offset))
	}
	return p.chunk.placeOf(p.offset)
}

func newProber() *prober {
	p := &prober{}
	for _, r := range readings {
		p.parsers, p.scratch = append(p.parsers, r.parser(r.t)), append(p.scratch, vector.New(r.t))
	}
	return p
}

// fitting returns those of some readings that take a value.
func (p *prober) fitting(set readingSet, text []byte) readingSet {
	for rest := set; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(uint64(rest))
		if readings[i].isAmount && set&(1<<(i-len(numberReadings))) != 0 {
			continue // a plain number is an amount too
		}
		if p.scratch[i].Reset(); !p.parsers[i](p.scratch[i], text) {
			set &^= 1 << i
		}
	}
	return set
}

// isTyped reports whether a value is more than text.
func isTyped(value string) bool {
	text := []byte(value)
	if _, length := scanNumeral(text); length == len(text) {
		return length > 0
	}
	return slices.ContainsFunc(readings, func(r reading) bool {
		r.unit = signedUnit(text)
		return (strings.ContainsAny(value, "0123456789") || r.t.Kind == types.Boolean) && r.parser(r.t)(vector.New(r.t), text)
	})
}

// Inference finds the columns of one or more files.
type Inference struct {
	schema    *Schema
	prober    *prober
	root      evidence
	sampled   int64
	delimiter byte
}

// Infer starts an inference, under the hints that settle what the files leave open.
func Infer(format Format, hints map[string]string) (*Inference, error) {
	o, err := parseHints(format, hints)
	schema := &Schema{format: format, options: o, inferred: true, spellings: map[*types.Type]spelling{}}
	return &Inference{schema: schema, prober: newProber(), root: evidence{byName: map[string]*evidence{}}}, err
}

// Done reports whether the sample is large enough.
func (n *Inference) Done() bool { return n.sampled >= n.schema.sampleBytes }

// Add samples a file, from the text that Decode gives.
func (n *Inference) Add(ctx context.Context, in io.Reader) error {
	r, err := n.schema.Open(in)
	if err != nil {
		return err
	}
	n.prober.file++
	observe := n.observeJSON
	if r.layout != nil {
		observe = n.csvObserver(r.layout)
	}
	return r.chunks.each(func(c *chunk) error {
		n.prober.chunk = c
		err := cmp.Or(ctx.Err(), observe(c))
		if n.sampled += int64(len(c.data)); err == nil && n.Done() {
			return errEnough
		}
		return err
	})
}

func (n *Inference) csvObserver(l *layout) func(*chunk) error {
	if n.schema.Fields == nil && l.names != nil { // later files must have the same
		n.schema.Fields, n.delimiter = types.FieldsOf(types.StringType, l.names...), l.delimiter
	}
	var columns []*evidence
	for _, name := range l.names {
		columns = append(columns, n.root.field([]byte(name)))
	}
	r := &records{layout: l, strict: true, totals: n.schema.totals}
	return func(c *chunk) error {
		return r.each(c, func() error {
			for i, field := range r.spans {
				if text := trim(field.in(c.data)); len(text) > 0 && string(text) != n.schema.null {
					n.prober.offset = int(field.from)
					columns[i%len(columns)].observe(n.prober, allReadings, text)
				}
			}
			return nil
		})
	}
}

// Schema ends the inference. It fails if the sample can be read in two ways.
func (n *Inference) Schema() (*Schema, error) {
	s := n.schema
	switch {
	case n.root.tooWide:
		return nil, fault.New(fault.Limit, "the records have more than %d different keys", MaxColumns)
	case len(n.root.fields) == 0:
		return nil, fault.Invalidf("there are no columns to read: it is empty")
	}
	names := make([]string, len(n.root.fields))
	for i, e := range n.root.fields {
		names[i] = e.name
	}
	for _, name := range s.textColumns {
		i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
		if i < 0 {
			return nil, fault.Invalidf("'text-columns' names %q, which is not a column%s", name, fault.Suggest(name, names))
		}
		*n.root.fields[i] = evidence{name: names[i]}
	}
	row, err := n.typeOf(&n.root, 0)
	if err != nil {
		return nil, err
	}
	s.Fields = row.Fields
	return s, nil
}

// typeOf gives STRING to whatever has no one type.
func (n *Inference) typeOf(e *evidence, depth int) (*types.Type, error) {
	switch isArray, isObject := e.element != nil, e.byName != nil; {
	case types.Bit(e.values > 0)+types.Bit(isArray)+types.Bit(isObject) != 1 || isObject && (len(e.fields) == 0 || e.tooWide):
		return types.StringType, nil
	case isArray:
		element, err := n.typeOf(e.element, depth+1)
		return types.ArrayOf(element), err
	case isObject:
		fields := make([]types.Field, len(e.fields))
		for i, f := range e.fields {
			t, err := n.typeOf(f, depth+1)
			if err != nil {
				return nil, err
			}
			fields[i] = types.Field{ID: i, Name: f.name, Type: t}
		}
		return types.RowOf(fields...), nil
	}
	usual := e.usual()
	stray, hasStray := e.stray(usual)
	switch {
	case usual.possible == 0 || hasStray && depth > 1: // no hint names a part of a column
		return types.StringType, nil
	case hasStray && stray == e.blank && n.schema.format == CSV:
		return nil, e.refuse(stray, fmt.Sprintf("is not like its other values, such as %q", usual.example),
			fmt.Sprintf("add %s to read it as NULL", hint("csv.null-literal", stray.first)))
	case hasStray:
		return nil, e.refuse(stray, fmt.Sprintf("is not like its other values, such as %q", usual.example), "correct it")
	}
	possible, err := n.settle(e, usual)
	if err != nil {
		return nil, err
	}
	chosen := possible.first()
	if chosen.spelling, err = n.complete(e, usual, chosen.spelling); err != nil {
		return nil, err
	}
	t := new(*chosen.t)
	n.schema.spellings[t] = chosen.spelling
	return t, nil
}

// complete gives a spelling its unit and its century.
func (n *Inference) complete(e *evidence, usual kind, chosen spelling) (spelling, error) {
	s := n.schema
	if chosen.unit = ""; len(e.units) > 0 {
		chosen.unit = e.units[0].unit
	}
	switch {
	case len(e.units) > 1:
		return chosen, e.refuse(e.units[1], fmt.Sprintf("is in another unit than %q", e.units[0].first), "convert it")
	case len(e.units) == 1 && !s.dropUnits && !isCurrencySign([]byte(chosen.unit)):
		return chosen, e.refuse(e.units[0], "is a number with a unit", fmt.Sprintf("add %s to read the number as it stands", hint("units", "drop")))
	case chosen.firstYear == 0:
	case s.firstYear == 0:
		return chosen, e.refuse(usual, "has a year of two digits", fmt.Sprintf("add %s for the hundred years from then", hint("first-year", "1950")))
	case chosen.order != noOrder && s.dateOrder == noOrder:
		return chosen, e.refuse(usual, "may start with the day, the month or the year", fmt.Sprintf("add %s or 'mdy'", hint("date-order", "dmy")))
	default:
		chosen.firstYear = s.firstYear
	}
	return chosen, nil
}

// settle narrows a column's readings to one decimal separator and one order of dates:
// by a hint, by its own values, or by those of the other columns.
func (n *Inference) settle(e *evidence, usual kind) (readingSet, error) {
	s, possible := n.schema, usual.possible
	if possible&^shortYears != 0 {
		possible &^= shortYears
	}
	possible &^= map[byte]readingSet{'.': withComma, ',': withPoint}[s.decimal]
	possible &^= map[dateOrder]readingSet{dayFirst: monthFirsts, monthFirst: dayFirsts}[s.dateOrder]
	if s.dateOrder == monthFirst && possible&monthFirsts != 0 {
		return possible & monthFirsts, nil
	}
	if possible == 0 {
		return 0, fault.Invalidf("column %q: %q does not agree with the given 'date-order' or 'decimal-separator'; change that, or add %s",
			e.name, usual.example, hint("text-columns", e.name))
	}
	switch first := possible.first(); {
	case first.decimal != 0 && possible&withPoint != 0 && possible&withComma != 0:
		point, comma := n.shown(withPoint, withComma), n.shown(withComma, withPoint)
		if comma && !point {
			return possible & withComma, nil
		}
		if !comma && (point || n.delimiter != ';' && first.decimal == '.') {
			return possible & withPoint, nil
		}
		return 0, fault.Invalidf("column %q: in %q the mark may set off decimals or thousands; add %s, or '.'",
			e.name, usual.example, hint("decimal-separator", ","))
	case first.order != noOrder && possible&dayFirsts != 0 && possible&monthFirsts != 0:
		day, month := n.shown(dayFirsts, monthFirsts), n.shown(monthFirsts, dayFirsts)
		if day == month {
			return 0, fault.Invalidf("column %q: %q may have the day or the month first; add %s, or 'mdy'",
				e.name, usual.example, hint("date-order", "dmy"))
		}
		if month {
			return possible & monthFirsts, nil
		}
	}
	return possible, nil
}

// shown reports whether some column can only be read in one of two ways.
func (n *Inference) shown(one, other readingSet) bool {
	return slices.ContainsFunc(n.root.fields, func(e *evidence) bool {
		possible := e.usual().possible
		return possible&one != 0 && possible&other == 0
	})
}
