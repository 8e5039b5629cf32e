package types

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Widen returns n in 128 bits.
func Widen(n int64) Int128 { return decimal128.New(n>>63, uint64(n)) }

// Narrow returns n in 64 bits, and reports whether it fits.
func Narrow(n Int128) (int64, bool) {
	low := int64(n.LowBits())
	return low, n.HighBits() == low>>63
}

// Pow10 returns 10 to a power from 0 to MaxDecimalPrecision.
func Pow10(power int) Int128 { return decimal128.GetScaleMultiplier(power) }

// ShortPow10 returns 10 to a power from 0 to MaxShortDecimal.
func ShortPow10(power int) int64 { return int64(Pow10(power).LowBits()) }

// Within reports whether -limit < n < limit.
func Within(n, limit Int128) bool {
	high, low := magnitude(n)
	return high < uint64(limit.HighBits()) || high == uint64(limit.HighBits()) && low < limit.LowBits()
}

func magnitude(n Int128) (high, low uint64) {
	sign := uint64(n.HighBits() >> 63)
	low, borrow := bits.Sub64(n.LowBits()^sign, sign, 0)
	return (uint64(n.HighBits()) ^ sign) - sign - borrow, low
}

func withSign(high, low uint64, negative bool) Int128 {
	n := decimal128.New(int64(high), low)
	if negative {
		return n.Negate()
	}
	return n
}

// Product multiplies two short numbers, which cannot overflow.
func Product(a, b int64) Int128 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return decimal128.New(int64(high)-(a>>63&b)-(b>>63&a), low)
}

// Multiply returns a * b, and reports whether its magnitude fits in 127 bits.
func Multiply(a, b Int128) (Int128, bool) {
	aHigh, aLow := magnitude(a)
	bHigh, bLow := magnitude(b)
	if bHigh != 0 {
		aHigh, aLow, bHigh, bLow = bHigh, bLow, aHigh, aLow
	}
	high, low := bits.Mul64(aLow, bLow)
	lost, cross := bits.Mul64(aHigh, bLow)
	high, carry := bits.Add64(high, cross, 0)
	return withSign(high, low, a.HighBits()^b.HighBits() < 0), bHigh|lost|carry|high>>63 == 0
}

// Divide divides by a b that is not zero, and truncates as Go does.
func Divide(a, b Int128) (quotient, remainder Int128) {
	aHigh, aLow := magnitude(a)
	bHigh, bLow := magnitude(b)
	var high, low uint64
	if bHigh == 0 {
		high = aHigh / bLow
		low, _ = bits.Div64(aHigh%bLow, aLow, bLow)
	} else {
		// The divisor's top 64 bits give the quotient or one more.
		shift := uint(bits.LeadingZeros64(bHigh))
		low, _ = bits.Div64(aHigh>>1, aHigh<<63|aLow>>1, bHigh<<shift|bLow>>(64-shift))
		low >>= 63 - shift
		low -= uint64(Bit(low != 0))
		rest := withSign(aHigh, aLow, false).Sub(decimal128.FromU64(low).Mul(withSign(bHigh, bLow, false)))
		low += uint64(Bit(!Within(rest, withSign(bHigh, bLow, false))))
	}
	quotient = withSign(high, low, a.HighBits()^b.HighBits() < 0)
	return quotient, a.Sub(quotient.Mul(b))
}

// DivideRounding divides by a positive d, and rounds a half away from zero.
func DivideRounding(n, d Int128) Int128 {
	quotient, remainder := Divide(n, d)
	if Within(remainder, d.Sub(remainder.Abs())) {
		return quotient
	}
	return quotient.Add(Widen(int64(n.Sign())))
}

// ShortDivideRounding is DivideRounding in 64 bits.
func ShortDivideRounding(n, d int64) int64 {
	quotient, remainder := n/d, n%d
	return quotient + int64(Bit(remainder > (d-1)/2)-Bit(-remainder > (d-1)/2))
}
