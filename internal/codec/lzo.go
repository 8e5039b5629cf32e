package codec

import "errors"

var errBadLZO = errors.New("the LZO data is cut short or refers to bytes before its start")

// LZO decodes LZO1X blocks.
func LZO(dst, src []byte) (int, error) {
	d := lzoDecoder{dst: dst, src: src}
	for len(d.src) > 0 && d.err == nil {
		d.block()
	}
	return d.n, d.err
}

type lzoDecoder struct {
	dst, src []byte
	n        int // bytes written
	err      error
}

// block decodes instructions up to the end marker. Each copies earlier output and
// then up to 3 literals, or copies only literals.
func (d *lzoDecoder) block() {
	const many = 4
	literals := 0 // of the last instruction, up to many; they decide what the codes below 16 mean
	if first := int(d.src[0]); first > 17 {
		d.src = d.src[1:]
		d.copyLiterals(first - 17)
		literals = min(first-17, many)
	}
	for d.err == nil {
		var length, distance int
		code := d.byte()
		switch {
		case code >= 64:
			length, distance = code>>5+1, d.byte()<<3+code>>2&7+1
		case code >= 32:
			length = d.length(code, 31) + 2
			code = d.byte()
			distance = d.byte()<<6 + code>>2 + 1
		case code >= 16:
			length, distance = d.length(code, 7)+2, code&8<<11
			code = d.byte()
			if distance += d.byte()<<6 + code>>2; distance == 0 {
				return
			}
			distance += 16 << 10
		case literals == 0:
			d.copyLiterals(d.length(code, 15) + 3)
			literals = many
			continue
		case literals == many:
			length, distance = 3, d.byte()<<2+code>>2+2049
		default:
			length, distance = 2, d.byte()<<2+code>>2+1
		}
		literals = code & 3
		d.copyMatch(length, distance)
		d.copyLiterals(literals)
	}
}

func (d *lzoDecoder) byte() int {
	if len(d.src) == 0 {
		d.err = errBadLZO
		return 0
	}
	b := d.src[0]
	d.src = d.src[1:]
	return int(b)
}

// length is the masked bits of code or, if they are zero, goes on in further bytes.
func (d *lzoDecoder) length(code, mask int) int {
	if code&mask != 0 {
		return code & mask
	}
	for length := mask; ; length += 255 {
		if b := d.byte(); b != 0 || d.err != nil {
			return length + b
		}
	}
}

func (d *lzoDecoder) copyLiterals(n int) {
	switch {
	case n > len(d.src):
		d.err = errBadLZO
	case n > len(d.dst)-d.n:
		d.err = errTooLong
	default:
		d.n += copy(d.dst[d.n:], d.src[:n])
		d.src = d.src[n:]
	}
}

func (d *lzoDecoder) copyMatch(length, distance int) {
	switch {
	case distance > d.n:
		d.err = errBadLZO
	case length > len(d.dst)-d.n:
		d.err = errTooLong
	default:
		// A match may overlap its own output, and then doubles with each copy.
		for from, end := d.n-distance, d.n+length; d.n < end; {
			d.n += copy(d.dst[d.n:end], d.dst[from:d.n])
		}
	}
}
