package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress"
	"github.com/klauspost/compress/huff0"
)

// These are the parts of RFC 8878 that a Packer writes.
const (
	zstdMagic         = 0xFD2FB528
	oneSizedSegment   = 0xA0 // a frame's header: no window, and four bytes of size
	rawBlock          = 0 << 1
	compressedBlock   = 2 << 1
	lastBlock         = 1
	rawLiterals       = 0 | 3<<2 // with a size of 20 bits
	huffmanLiterals   = 2 | 3<<2 // in four streams, with two sizes of 18 bits
	oneSymbolPerTable = 1<<6 | 1<<4 | 1<<2
	shortestMatch     = 3
	lastOffset        = 1 // as an offset value; others are the distance plus 3
)

const (
	packedBlock   = 64 << 10
	fewestHuffman = 1 << 10 // fewer literals do not repay a table
	wordSize      = 8
	fewestWords   = 128 // so that no block is larger than the frame's content
)

// A Packer writes Zstandard frames without searching for matches, which is most of
// a compressor's work and finds little among numbers. It codes bytes by their
// frequency, and leaves out the high bytes that neighbouring 64-bit words share.
// The zero value is ready, for one goroutine at a time.
type Packer struct {
	huffman  huff0.Scratch
	literals []byte
	header   int // where the newest block starts
}

// Pack appends a frame of src, whose last bytes are so many little-endian words.
func (p *Packer) Pack(dst, src []byte, words int) []byte {
	dst = append(binary.LittleEndian.AppendUint32(dst, zstdMagic), oneSizedSegment)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(src)))
	start := len(src) - words*wordSize
	if low := changingBytes(src[start:]); words < fewestWords || low > wordSize-shortestMatch {
		dst = p.appendBytes(dst, src)
	} else {
		dst = p.appendWords(p.appendBytes(dst, src[:start]), src[start:], low)
	}
	dst[p.header] |= lastBlock
	return dst
}

// changingBytes is how many low bytes of the words are not the same in all. It is at least 1.
func changingBytes(words []byte) int {
	differing := uint64(1)
	for rest := words; len(rest) >= wordSize; rest = rest[wordSize:] {
		differing |= binary.LittleEndian.Uint64(rest) ^ binary.LittleEndian.Uint64(words)
	}
	return (bits.Len64(differing) + 7) / 8
}

// appendBytes appends at least one block, all without matches.
func (p *Packer) appendBytes(dst, src []byte) []byte {
	for {
		part := src[:min(len(src), packedBlock)]
		if coded := p.code(part); coded != nil {
			const noSequences = 0
			dst = p.endBlock(append(appendLiterals(p.startBlock(dst), part, coded), noSequences), compressedBlock)
		} else {
			dst = p.endBlock(append(p.startBlock(dst), part...), rawBlock)
		}
		if src = src[len(part):]; len(src) == 0 {
			return dst
		}
	}
}

// appendWords spells each word as its low bytes and a match with the word before. As
// these sequences are all alike, they take no bits once the first has set the offset.
func (p *Packer) appendWords(dst, words []byte, low int) []byte {
	dst = appendLiterals(p.startBlock(dst), words[:wordSize+low], nil)
	dst = p.endBlock(appendSequences(dst, 1, wordSize+low, wordSize-low, wordSize+3), compressedBlock)
	for part := range slices.Chunk(words[2*wordSize:], packedBlock) {
		count := len(part) / wordSize
		p.literals = slices.Grow(p.literals, len(part))
		literals := p.literals[:len(part)]
		for i := range count {
			binary.LittleEndian.PutUint64(literals[i*low:], binary.LittleEndian.Uint64(part[i*wordSize:]))
		}
		literals = literals[:count*low]
		dst = appendLiterals(p.startBlock(dst), literals, p.code(literals))
		dst = p.endBlock(appendSequences(dst, count, low, wordSize-low, lastOffset), compressedBlock)
	}
	return dst
}

// code returns the Huffman table and streams of literals, or nil if they save little.
func (p *Packer) code(literals []byte) []byte {
	// A sample tells of most packed numbers that they have nothing to give.
	if len(literals) < fewestHuffman || compress.ShannonEntropyBits(literals[:fewestHuffman]) > 15*8*fewestHuffman/16 {
		return nil
	}
	p.huffman.Reuse, p.huffman.WantLogLess = huff0.ReusePolicyNone, 4 // a sixteenth
	coded, _, err := huff0.Compress4X(literals, &p.huffman)
	if err != nil {
		return nil
	}
	return coded
}

func appendLiterals(dst, literals, coded []byte) []byte {
	if coded == nil {
		return append(appendLittle(dst, rawLiterals|uint64(len(literals))<<4, 3), literals...)
	}
	return append(appendLittle(dst, huffmanLiterals|uint64(len(literals))<<4|uint64(len(coded))<<22, 5), coded...)
}

// appendSequences appends equal sequences, whose lengths are below 16 and so their own
// codes. Only a single one may have an offset value above 1, as that takes bits.
func appendSequences(dst []byte, count, literals, match int, offset uint8) []byte {
	if count >= 128 {
		dst = append(dst, 128+byte(count>>8))
	}
	// The offset's top bit doubles as the mark that ends the stream of bits.
	return append(dst, byte(count), oneSymbolPerTable, byte(literals), byte(bits.Len8(offset)-1), byte(match-shortestMatch), offset)
}

func (p *Packer) startBlock(dst []byte) []byte {
	p.header = len(dst)
	return append(dst, 0, 0, 0)
}

func (p *Packer) endBlock(dst []byte, kind uint64) []byte {
	appendLittle(dst[:p.header], kind|uint64(len(dst)-p.header-3)<<3, 3)
	return dst
}

func appendLittle(dst []byte, value uint64, size int) []byte {
	for i := range size {
		dst = append(dst, byte(value>>(8*i)))
	}
	return dst
}
