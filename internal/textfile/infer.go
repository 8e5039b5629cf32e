package textfile

import (
	"cmp"
	"context"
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

// readings are in the order of preference.
var readings = func() []reading {
	all := []reading{
		{types.BooleanType, spelling{}},
		{types.BigIntType, spelling{}},
		{types.DoubleType, spelling{decimal: '.'}},
		{types.DoubleType, spelling{decimal: ','}},
		{types.BigIntType, spelling{decimal: '.', group: ','}},
		{types.BigIntType, spelling{decimal: ',', group: '.'}},
		{types.DoubleType, spelling{decimal: '.', group: ','}},
		{types.DoubleType, spelling{decimal: ',', group: '.'}},
		{&types.Type{Kind: types.Time, Precision: 3}, spelling{}},
	}
	for _, order := range []dateOrder{noOrder, dayFirst, monthFirst} {
		for _, t := range []*types.Type{types.DateType, types.TimestampOf(6), types.TimestampOf(9), {Kind: types.TimestampLTZ, Precision: 6}} {
			all = append(all, reading{t, spelling{order: order}})
		}
	}
	for i := range all {
		all[i].exact = true
	}
	return all
}()

// readingSet has a bit for each reading.
type readingSet uint32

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
	withPoint   = readingsWhere(func(r reading) bool { return r.decimal == '.' })
	withComma   = readingsWhere(func(r reading) bool { return r.decimal == ',' })
	dayFirsts   = readingsWhere(func(r reading) bool { return r.order == dayFirst })
	monthFirsts = readingsWhere(func(r reading) bool { return r.order == monthFirst })
)

func (set readingSet) first() reading { return readings[bits.TrailingZeros32(uint32(set))] }

// prober tries readings on values.
type prober struct {
	parsers []parser
	scratch []*vector.Vector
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
		i := bits.TrailingZeros32(uint32(rest))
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
		return (strings.ContainsAny(value, "0123456789") || r.t.Kind == types.Boolean) && r.parser(r.t)(vector.New(r.t), text)
	})
}

// evidence is what a sample shows of a column, or of a part of one.
type evidence struct {
	name     string
	seen     bool       // a scalar
	possible readingSet // for all scalars seen
	example  string     // the last value that ruled a reading out
	element  *evidence  // of the arrays seen
	fields   []*evidence
	byName   map[string]*evidence // of the objects seen
	tooWide  bool
}

func (e *evidence) observe(p *prober, allowed readingSet, text []byte) {
	if !e.seen {
		e.seen, e.possible = true, allReadings
	}
	if left := p.fitting(e.possible&allowed, text); left != e.possible {
		e.possible, e.example = left, string(text[:min(len(text), 100)])
	}
}

// field returns the evidence of an object's key, or nil if it has too many.
func (e *evidence) field(name []byte) *evidence {
	f := e.byName[string(name)]
	if f == nil && len(e.fields) < MaxColumns {
		f = &evidence{name: string(name)}
		e.fields, e.byName[f.name] = append(e.fields, f), f
	}
	e.tooWide = e.tooWide || f == nil
	return f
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
	observe := n.observeJSON
	if r.layout != nil {
		observe = n.csvObserver(r.layout)
	}
	return r.chunks.each(func(c *chunk) error {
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
	r := &records{layout: l, strict: true}
	return func(c *chunk) error {
		return r.each(c, func() error {
			for i, field := range r.spans {
				if text := trim(field.in(c.data)); len(text) > 0 && string(text) != n.schema.null {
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
	row, err := n.typeOf(&n.root)
	if err != nil {
		return nil, err
	}
	s.Fields = row.Fields
	return s, nil
}

// typeOf gives STRING to whatever has no one type.
func (n *Inference) typeOf(e *evidence) (*types.Type, error) {
	switch isArray, isObject := e.element != nil, e.byName != nil; {
	case types.Bit(e.seen)+types.Bit(isArray)+types.Bit(isObject) != 1 || isObject && (len(e.fields) == 0 || e.tooWide):
		return types.StringType, nil
	case isArray:
		element, err := n.typeOf(e.element)
		return types.ArrayOf(element), err
	case isObject:
		fields := make([]types.Field, len(e.fields))
		for i, f := range e.fields {
			t, err := n.typeOf(f)
			if err != nil {
				return nil, err
			}
			fields[i] = types.Field{ID: i, Name: f.name, Type: t}
		}
		return types.RowOf(fields...), nil
	}
	possible, err := n.settle(e)
	if possible == 0 || err != nil {
		return types.StringType, err
	}
	chosen := possible.first()
	t := new(*chosen.t)
	n.schema.spellings[t] = chosen.spelling
	return t, nil
}

// settle narrows a column's readings to one decimal separator and one order of dates:
// by a hint, by its own values, or by those of the other columns.
func (n *Inference) settle(e *evidence) (readingSet, error) {
	s, possible := n.schema, e.possible
	possible &^= map[byte]readingSet{'.': withComma, ',': withPoint}[s.decimal]
	possible &^= map[dateOrder]readingSet{dayFirst: monthFirsts, monthFirst: dayFirsts}[s.dateOrder]
	if s.dateOrder == monthFirst && possible&monthFirsts != 0 {
		return possible & monthFirsts, nil
	}
	if possible == 0 {
		return 0, nil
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
			e.name, e.example, hint("decimal-separator", ","))
	case first.order != noOrder && possible&dayFirsts != 0 && possible&monthFirsts != 0:
		day, month := n.shown(dayFirsts, monthFirsts), n.shown(monthFirsts, dayFirsts)
		if day == month {
			return 0, fault.Invalidf("column %q: %q may have the day or the month first; add %s, or 'mdy'",
				e.name, e.example, hint("date-order", "dmy"))
		}
		if month {
			return possible & monthFirsts, nil
		}
	}
	return possible, nil
}

// shown reports whether some column can only be read in one of two ways.
func (n *Inference) shown(one, other readingSet) bool {
	return slices.ContainsFunc(n.root.fields, func(e *evidence) bool { return e.possible&one != 0 && e.possible&other == 0 })
}
