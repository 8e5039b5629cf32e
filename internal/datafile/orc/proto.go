package orc

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flightd/flightd/internal/fault"
)

// parser walks protobuf messages, and remembers whether any was malformed. The
// field numbers throughout the package are those of orc_proto.proto.
type parser struct{ malformed bool }

// protoValue is a field's number, or its bytes if it is length-delimited.
type protoValue struct {
	number uint64
	bytes  []byte
}

// size is the number as a count, a length or an offset. It is capped far above any
// real one, so that a few may be added without overflow.
func (v protoValue) size() int64 { return int64(min(v.number, 1<<56)) }

func (v protoValue) signed() int64 { return protowire.DecodeZigZag(v.number) }

func (p *parser) fields(message []byte) iter.Seq2[protowire.Number, protoValue] {
	return func(yield func(protowire.Number, protoValue) bool) {
		for len(message) > 0 {
			field, kind, n := protowire.ConsumeTag(message)
			var value protoValue
			if n >= 0 {
				switch message = message[n:]; kind {
				case protowire.VarintType:
					value.number, n = protowire.ConsumeVarint(message)
				case protowire.Fixed64Type:
					value.number, n = protowire.ConsumeFixed64(message)
				case protowire.BytesType:
					value.bytes, n = protowire.ConsumeBytes(message)
				default:
					n = protowire.ConsumeFieldValue(field, kind, message)
				}
			}
			if n < 0 {
				p.malformed = true
				return
			}
			if message = message[n:]; !yield(field, value) {
				return
			}
		}
	}
}

// find returns the first field of a message that has the number.
func (p *parser) find(message []byte, number protowire.Number) (protoValue, bool) {
	for field, value := range p.fields(message) {
		if field == number {
			return value, true
		}
	}
	return protoValue{}, false
}

// appendRepeated adds one occurrence of a repeated integer field, packed or not.
func (p *parser) appendRepeated(list []int64, value protoValue) []int64 {
	if value.bytes == nil {
		return append(list, value.size())
	}
	for packed := value.bytes; len(packed) > 0; {
		number, n := protowire.ConsumeVarint(packed)
		if n < 0 {
			p.malformed = true
			break
		}
		list, packed = append(list, protoValue{number: number}.size()), packed[n:]
	}
	return list
}

func (p *parser) check(what string) error {
	if p.malformed {
		return fault.Corruptf("%s is malformed", what)
	}
	return nil
}
