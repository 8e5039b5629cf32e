package avro

// A Peeker steps over records, and shows some of their fields without decoding the rest.
type Peeker struct {
	root   *node
	places []int // of each of root's fields among those shown, or -1
}

// NewPeeker shows the named fields of a schema's records. It returns nil unless each is
// an int, a long, bytes or a string, and neither it nor the record can be null.
func NewPeeker(schema []byte, names ...string) *Peeker {
	root, err := parseSchema(schema)
	if err != nil || root.nullable {
		return nil
	}
	p := &Peeker{root, make([]int, len(root.children))}
	for i := range p.places {
		p.places[i] = -1
	}
	for place, name := range names {
		i := root.field(name)
		if i < 0 {
			return nil
		}
		if field := root.children[i]; field.nullable || field.kind != kindInt && field.kind != kindLong && field.kind != kindBytes {
			return nil
		}
		p.places[i] = place
	}
	return p
}

// Peeked is a field's number, or its bytes and their length.
type Peeked struct {
	Number int64
	Bytes  []byte
}

// Peek sets fields from the first record of a block, and returns the rest of the block.
func (p *Peeker) Peek(block []byte, fields []Peeked) (rest []byte, _ error) {
	at := 0
	for i, field := range p.root.children {
		end := field.skip(block, at)
		if end > len(block) {
			return nil, errRecords
		}
		if place := p.places[i]; place >= 0 {
			number, from := long(block, at)
			fields[place] = Peeked{number, block[from:end]}
		}
		at = end
	}
	return block[at:], nil
}
