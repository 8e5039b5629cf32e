package expr

import (
	"crypto/md5"
	cryptorand "crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var encodingFunctions = []function{
	{name: "ascii", doc: "ascii(text): the code point of the first character, or 0", total: true, bind: firstCodePoint(0)},
	{
		name: "unicode", aliases: []string{"ord"}, doc: "unicode(text): the code point of the first character, or -1",
		total: true, bind: firstCodePoint(-1),
	},
	{
		name: "chr", aliases: []string{"char"}, doc: "chr(code point): that character",
		bind: signature(types.StringType, byRow(func(out *vector.Vector, r row) error {
			code := r.int(0)
			if code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
				return fault.Invalidf("%d is not a Unicode code point", code)
			}
			out.Data = utf8.AppendRune(out.Data, rune(code))
			endText(out)
			return nil
		}), types.BigIntType),
	},
	{
		name: "bit_length", doc: "bit_length(text or bytes): eight times its bytes", total: true,
		bind: ofBytes(types.BigIntType, map1(func(s string) int64 { return 8 * int64(len(s)) })),
	},
	{
		name: "hex", aliases: []string{"to_hex"}, doc: "hex(text, bytes or integer): its hexadecimal digits", total: true,
		bind: firstOf(
			ofBytes(types.StringType, text1(func(dst []byte, s string) []byte {
				return upperFrom(hex.AppendEncode(dst, asBytes(s)), len(dst))
			})),
			signature(types.StringType, text1(func(dst []byte, n int64) []byte {
				return upperFrom(strconv.AppendUint(dst, uint64(n), 16), len(dst))
			}), types.BigIntType),
		),
	},
	{
		name: "unhex", aliases: []string{"from_hex"}, doc: "unhex(text): the bytes that hexadecimal digits spell",
		bind: decoding("hexadecimal", func(dst, src []byte) (_ []byte, err error) {
			if len(src)%2 == 1 {
				dst, err = hex.AppendDecode(dst, []byte{'0', src[0]})
				src = src[1:]
			}
			if err != nil {
				return dst, err
			}
			return hex.AppendDecode(dst, src)
		}),
	},
	{
		name: "base64", aliases: []string{"to_base64"}, doc: "base64(text or bytes): in Base64", total: true,
		bind: ofBytes(types.StringType, text1(func(dst []byte, s string) []byte {
			return base64.StdEncoding.AppendEncode(dst, asBytes(s))
		})),
	},
	{
		name: "from_base64", aliases: []string{"unbase64"}, doc: "from_base64(text): the bytes that Base64 spells",
		bind: decoding("Base64", base64.StdEncoding.AppendDecode),
	},
	{
		name: "encode", doc: "encode(text): its bytes in UTF-8", total: true,
		bind: ofTexts(1, types.BytesType, text1(func(dst []byte, s string) []byte { return append(dst, s...) })),
	},
	{
		name: "decode", doc: "decode(bytes): the text that they are in UTF-8",
		bind: signature(types.StringType, byRow(func(out *vector.Vector, r row) error {
			if putText(out, r.text(0)); !utf8.ValidString(r.text(0)) {
				return fault.Invalidf("decode was given bytes that are not UTF-8")
			}
			return nil
		}), types.BytesType),
	},
	digest("md5", md5.New, func(dst, data []byte) []byte { sum := md5.Sum(data); return hex.AppendEncode(dst, sum[:]) }),
	digest("sha1", sha1.New, func(dst, data []byte) []byte { sum := sha1.Sum(data); return hex.AppendEncode(dst, sum[:]) }),
	digest("sha256", sha256.New, func(dst, data []byte) []byte { sum := sha256.Sum256(data); return hex.AppendEncode(dst, sum[:]) }),
	{
		name: "crc32", doc: "crc32(text or bytes): its CRC-32", total: true,
		bind: ofBytes(types.BigIntType, map1(func(s string) int64 { return int64(crc32.ChecksumIEEE(asBytes(s))) })),
	},
	{
		name: "xxhash64", doc: "xxhash64(text or bytes): its XXH64 with Spark's seed, 42", total: true,
		bind: ofBytes(types.BigIntType, map1(func(s string) int64 {
			var digest xxhash.Digest
			digest.ResetWithSeed(42)
			_, _ = digest.WriteString(s) // it never fails
			return int64(digest.Sum64())
		})),
	},
	{
		name:  "hash",
		doc:   "hash(value, ...): a BIGINT from 0 up, the same for equal values of one type; not DuckDB's number",
		total: true, bind: taking(1, many, bindHash),
	},
	{
		name: "uuid", aliases: []string{"gen_random_uuid"},
		doc: "uuid(): a random UUID, as text", total: true, volatile: true,
		bind: signature(types.StringType, randomUUIDs),
	},
}

// randomUUIDs gives each kernel a cryptographic generator, which is faster than the system's.
func randomUUIDs(result *types.Type) kernel {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // it never fails
	random := rand.NewChaCha8(seed)
	return filling(result, func(out *vector.Vector, _ []*vector.Vector, n int) error {
		for range n {
			high, low := random.Uint64()&^0xf000|0x4000, random.Uint64()>>2|1<<63 // version 4, and the variant
			text := (*[36]byte)(out.ExtendBytes(36))
			putHex(text[0:], uint32(high>>32))
			putHex(text[9:], uint32(high))
			putHex(text[14:], uint32(high<<16))
			putHex(text[19:], uint32(low>>32))
			putHex(text[24:], uint32(low>>16))
			putHex(text[28:], uint32(low))
			text[8], text[13], text[18], text[23] = '-', '-', '-', '-'
		}
		return nil
	})
}

// putHex writes eight digits.
func putHex(dst []byte, n uint32) {
	digits := (uint64(n)<<16 | uint64(n)) & 0x0000ffff0000ffff
	digits = (digits<<8 | digits) & 0x00ff00ff00ff00ff
	digits = (digits<<4 | digits) & (0x0f * eachByte)
	letters := (digits + 6*eachByte) >> 4 & eachByte
	binary.BigEndian.PutUint64(dst, digits+'0'*eachByte+letters*('a'-'0'-10))
}

// asBytes views text that the callee only reads.
func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// ofBytes binds a function of text or bytes.
func ofBytes(result *types.Type, newKernel kernelMaker) binder {
	return firstOf(signature(result, newKernel, types.StringType), signature(result, newKernel, types.BytesType))
}

func firstCodePoint(ifEmpty rune) binder {
	return ofTexts(1, types.IntType, map1(func(s string) int32 {
		for _, r := range s {
			return r
		}
		return ifEmpty
	}))
}

// upperFrom puts the ASCII from start on in upper case.
func upperFrom(text []byte, start int) []byte {
	flipLetters(text[start:], 'a')
	return text
}

func decoding(encoding string, decode func(dst, src []byte) ([]byte, error)) binder {
	return ofTexts(1, types.BytesType, byRow(func(out *vector.Vector, r row) (err error) {
		if out.Data, err = decode(out.Data, asBytes(r.text(0))); err != nil {
			return fault.Invalidf("%.100q is not %s", r.text(0), encoding)
		}
		endText(out)
		return nil
	}))
}

func digest(name string, newHash func() hash.Hash, appendSum func(dst, data []byte) []byte) function {
	return function{
		name: name, doc: name + "(text, bytes or BLOB): that digest, in hexadecimal", total: true, blobs: true,
		bind: firstOf(
			ofBytes(types.StringType, text1(func(dst []byte, s string) []byte { return appendSum(dst, asBytes(s)) })),
			bindBlobDigest(newHash),
		),
	}
}

func bindHash(c *Call) (Expr, error) {
	orders := make([]vector.Order, len(c.Args))
	return c.returningForNulls(types.BigIntType, func(result *types.Type) kernel {
		var keys vector.Keys
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			keys.Reset()
			keys.Append(args, orders)
			for i := range n {
				putFixed(out, int64(xxhash.Sum64(keys.At(i))>>1))
			}
			return nil
		})
	})
}
