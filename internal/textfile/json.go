package textfile

import (
	"bytes"
	"fmt"

	"github.com/valyala/fastjson"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// eachObject parses the lines of a chunk that are not blank. With lenient, it skips those that are not objects.
func eachObject(c *chunk, p *fastjson.Parser, lenient bool, use func(v *fastjson.Value, offset int) error) error {
	for at := 0; at < len(c.data); {
		start, end := at, at+bytes.IndexByte(c.data[at:], c.lineEnd)
		at = end + 1
		line := trim(c.data[start:end])
		if len(line) == 0 {
			continue
		}
		v, err := p.ParseBytes(line)
		switch {
		case err == nil && v.Type() == fastjson.TypeObject:
			err = use(v, start)
		case lenient:
			continue
		case err == nil:
			err = fault.Invalidf("%.100q is not a JSON object", line)
		default:
			err = fault.Invalidf("it is not valid JSON: %.200s", err.Error())
		}
		if err != nil {
			return c.errorAt(start, err)
		}
	}
	return nil
}

// jsonParser turns chunks into batches for one goroutine.
type jsonParser struct {
	schema  *Schema
	sink    vector.Sink
	parser  fastjson.Parser
	rows    *vector.Vector
	root    *jsonNode
	flat    *flatParser
	scratch []byte
}

type jsonKey struct {
	name  string
	place int
}

// jsonNode fills the vector of a column, or of a part of one.
type jsonNode struct {
	column   string
	out      *vector.Vector
	parse    parser
	children []*jsonNode
	places   map[string]int    // of a ROW's keys among its children; -1 for those that are not read
	values   []*fastjson.Value // of the object at hand
	keys     []jsonKey         // of earlier objects by position, since most have theirs in one order
}

func newJSONParser(s *Schema, fields []types.Field, sink vector.Sink) *jsonParser {
	p := &jsonParser{schema: s, sink: sink, rows: vector.New(types.RowOf(fields...)), flat: newFlatParser(s, fields)}
	p.root = p.node("", p.rows, types.RowOf(s.Fields...))
	return p
}

// node ties a vector to the schema's type, of which it may have only some fields.
func (p *jsonParser) node(column string, out *vector.Vector, whole *types.Type) *jsonNode {
	n := &jsonNode{column: column, out: out}
	if !whole.IsNested() {
		n.parse = p.schema.parserOf(whole)
		return n
	}
	if whole.Kind == types.Row {
		n.places, n.values = map[string]int{}, make([]*fastjson.Value, len(out.Children))
		for _, field := range whole.Fields {
			n.places[field.Name] = -1
		}
	}
	for i, child := range out.Children {
		name, part := column, i
		if whole.Kind == types.Row {
			key := out.Type.Fields[i].Name
			if n.places[key], part = i, indexOf(whole.Fields, key); out == p.rows {
				name = key
			}
		}
		n.children = append(n.children, p.node(name, child, whole.Fields[part].Type))
	}
	return n
}

func (p *jsonParser) parse(c *chunk) error {
	if p.flat != nil {
		done, err := p.flat.parse(c, p.sink)
		if err != nil || done == len(c.data) {
			return err
		}
		c = &chunk{data: c.data[done:], line: c.line + bytes.Count(c.data[:done], []byte{c.lineEnd}), lineEnd: c.lineEnd, unit: c.unit}
	}
	var sinkErr error // which is no fault of a line
	err := eachObject(c, &p.parser, p.schema.malformed == setNull, func(v *fastjson.Value, _ int) error {
		if err := p.add(p.root, v); err != nil || p.rows.Len < vector.BatchRows {
			return err
		}
		sinkErr = p.flush()
		return sinkErr
	})
	if sinkErr != nil {
		return sinkErr
	} else if err != nil || p.rows.Len == 0 {
		return err
	}
	return p.flush()
}

func (p *jsonParser) flush() error {
	defer p.rows.Reset()
	return p.sink(&vector.Batch{Len: p.rows.Len, Columns: p.rows.Children})
}

// textOf returns a string's own text, and the JSON of any other value.
func textOf(v *fastjson.Value, scratch *[]byte) []byte {
	if v.Type() == fastjson.TypeString {
		return v.GetStringBytes()
	}
	*scratch = v.MarshalTo((*scratch)[:0])
	return *scratch
}

func (p *jsonParser) add(n *jsonNode, v *fastjson.Value) error {
	out, t := n.out, n.out.Type
	switch {
	case v == nil || v.Type() == fastjson.TypeNull:
	case n.parse != nil && n.parse(out, textOf(v, &p.scratch)):
		return nil
	case t.Kind == types.Row && v.Type() == fastjson.TypeObject:
		return p.addRow(n, v.GetObject())
	case t.Kind == types.Map && v.Type() == fastjson.TypeObject:
		return p.addMap(n, v.GetObject())
	case t.Kind == types.Array && v.Type() == fastjson.TypeArray && (!t.IsVector() || len(v.GetArray()) == t.Length):
		for _, element := range v.GetArray() {
			if err := p.add(n.children[0], element); err != nil {
				return err
			}
		}
		endList(out)
		return nil
	case p.schema.inferred && v.Type() == fastjson.TypeString && len(v.GetStringBytes()) == 0: // a blank cell
	case p.schema.malformed == fail:
		return p.schema.misfit(n.column, t, textOf(v, &p.scratch))
	}
	out.AppendNulls(1)
	return nil
}

func endList(out *vector.Vector) {
	out.MarkValid(1)
	out.Offsets = append(out.Offsets, int64(out.Children[0].Len))
	out.Len++
}

func (p *jsonParser) addRow(n *jsonNode, object *fastjson.Object) (err error) {
	clear(n.values)
	position := 0
	object.Visit(func(key []byte, v *fastjson.Value) {
		i, known := n.placeOf(key, position)
		if position++; known && i >= 0 {
			n.values[i] = v
		} else if !known && p.schema.inferred {
			err = fault.Invalidf("the key %.100q is not among those at the start; add %s to infer from every row", key, hint("sample", "all"))
		}
	})
	for i := 0; i < len(n.children) && err == nil; i++ {
		err = p.add(n.children[i], n.values[i])
	}
	n.out.MarkValid(1)
	n.out.Len++
	return err
}

func (n *jsonNode) placeOf(key []byte, position int) (place int, known bool) {
	if position < len(n.keys) && n.keys[position].name == string(key) {
		return n.keys[position].place, true
	}
	if place, known = n.places[string(key)]; known && position == len(n.keys) {
		n.keys = append(n.keys, jsonKey{string(key), place})
	}
	return place, known
}

// addMap keeps the last value of a key that repeats.
func (p *jsonParser) addMap(n *jsonNode, object *fastjson.Object) (err error) {
	keys, one := n.children[0], vector.New(n.children[0].out.Type)
	places := map[string]int{}
	var values []*fastjson.Value
	object.Visit(func(key []byte, v *fastjson.Value) {
		if one.Reset(); !keys.parse(one, key) {
			if p.schema.malformed == fail {
				err = p.schema.misfit(n.column, one.Type, key)
			}
		} else if i, repeats := places[string(one.Data)]; repeats {
			values[i] = v
		} else {
			places[string(one.Data)], values = len(values), append(values, v)
			keys.out.Append(one)
		}
	})
	for i := 0; i < len(values) && err == nil; i++ {
		err = p.add(n.children[1], values[i])
	}
	endList(n.out)
	return err
}

// What each kind of JSON value may be read as. A number in quotes stays text.
var (
	jsonNumbers  = readingsWhere(func(r reading) bool { return r.t.IsNumeric() && r.decimal != ',' && r.group == 0 && !r.isAmount })
	jsonBooleans = readingsWhere(func(r reading) bool { return r.t.Kind == types.Boolean })
	jsonStrings  = readingsWhere(func(r reading) bool { return !r.t.IsNumeric() && r.t.Kind != types.Boolean })
)

func (n *Inference) observeJSON(c *chunk) error {
	var parser fastjson.Parser
	var scratch []byte
	var observe func(e *evidence, v *fastjson.Value)
	observe = func(e *evidence, v *fastjson.Value) {
		switch v.Type() {
		case fastjson.TypeNull:
		case fastjson.TypeObject:
			if e.byName == nil {
				e.byName = map[string]*evidence{}
			}
			v.GetObject().Visit(func(key []byte, v *fastjson.Value) {
				if field := e.field(key); field != nil {
					observe(field, v)
				}
			})
		case fastjson.TypeArray:
			if e.element == nil {
				e.element = &evidence{name: fmt.Sprintf("%.100s[]", e.name)}
			}
			for _, element := range v.GetArray() {
				observe(e.element, element)
			}
		case fastjson.TypeNumber:
			e.observe(n.prober, jsonNumbers, textOf(v, &scratch))
		case fastjson.TypeString:
			if text := v.GetStringBytes(); len(text) > 0 {
				e.observe(n.prober, jsonStrings, text)
			}
		default:
			e.observe(n.prober, jsonBooleans, textOf(v, &scratch))
		}
	}
	return eachObject(c, &parser, false, func(v *fastjson.Value, offset int) error {
		n.prober.offset = offset
		observe(&n.root, v)
		return nil
	})
}
