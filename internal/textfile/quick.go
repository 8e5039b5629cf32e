package textfile

import (
	"encoding/binary"
	"math/bits"

	"github.com/flightd/flightd/internal/types"
)

// The functions here read the spellings that programs write, a word at a time. They decline
// whatever a spelling's own parser might read otherwise, and that parser then decides.

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
	zeros = '0' * ones
)

// matches has the high bit set of the first byte of word that equals those of pattern.
func matches(word, pattern uint64) uint64 {
	word ^= pattern
	return (word - ones) &^ word & highs
}

// allDigits reports whether each byte of a word, from which zeros has been taken, is below 10.
func allDigits(word uint64) bool { return (word|(word+0x76*ones))&highs == 0 }

// leadingDigits reads the first n bytes of a word, 1 to 8, as a number.
func leadingDigits(word uint64, n int) (int64, bool) {
	word = (word ^ zeros) << ((64 - 8*n) & 63)
	pairs := (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	fours := (pairs * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return int64(fours * (10000<<32 + 1) >> 32), allDigits(word)
}

// quickDigits reads 1 to 16 digits.
func quickDigits(text []byte) (int64, bool) {
	n := len(text)
	if n == 0 || n > 16 || cap(text) < 8 {
		return 0, false
	}
	word := binary.LittleEndian.Uint64(text[:8])
	if n <= 8 {
		return leadingDigits(word, n)
	}
	high, highOK := leadingDigits(word, n-8)
	low, lowOK := leadingDigits(binary.LittleEndian.Uint64(text[n-8:]), 8)
	return high*1e8 + low, highOK && lowOK
}

// cutSign returns -1 or 1, and the rest of a text that is not empty.
func cutSign(text []byte) (int64, []byte) {
	minus := types.Bit(text[0] == '-')
	return int64(1 - 2*minus), text[minus:]
}

func quickInteger(text []byte) (int64, bool) {
	sign, text := cutSign(text)
	value, ok := quickDigits(text)
	return sign * value, ok && (text[0] != '0' || len(text) == 1)
}

// quickFloat takes at most 15 digits, so that both sides of its division are exact.
func quickFloat(text []byte, point byte) (float64, bool) {
	sign, text := cutSign(text)
	if len(text) > 15 || cap(text) < 8 {
		return 0, false
	}
	at := bits.TrailingZeros64(matches(binary.LittleEndian.Uint64(text[:8]), ones*uint64(point))) / 8
	if at >= len(text) || at == 8 {
		value, ok := quickDigits(text)
		return float64(sign) * float64(value), ok && (text[0] != '0' || len(text) == 1)
	}
	whole, wholeOK := quickDigits(text[:at])
	fraction, fractionOK := quickDigits(text[at+1:])
	unit := types.ShortPow10(len(text) - at - 1)
	return float64(sign) * float64(whole*unit+fraction) / float64(unit), wholeOK && fractionOK && (text[0] != '0' || at == 1)
}

func quickBoolean(text []byte) (value, ok bool) {
	if cap(text) < 8 || len(text) > 5 {
		return false, false
	}
	const lowerTrue, lowerFalse = 0x65757274, 0x65736c6166
	word := (binary.LittleEndian.Uint64(text[:8]) | 0x20*ones) & (1<<(8*len(text)&63) - 1)
	return word == lowerTrue, types.Bit(word == lowerTrue)|types.Bit(word == lowerFalse) != 0
}

// threePairs reads 12:34:56, with the given mark between its parts.
func threePairs(text []byte, mark byte) (a, b, c int64, ok bool) {
	const marks = 1<<16 | 1<<40
	word := binary.LittleEndian.Uint64(text) ^ (zeros&^(0xff*marks) | marks*uint64(mark))
	pairs := word * (10<<8 + 1) >> 8
	return int64(pairs & 0xff), int64(pairs >> 24 & 0xff), int64(pairs >> 48 & 0xff), allDigits(word) && word&(0xff*marks) == 0
}

var (
	monthDays = [13]int64{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	// daysFromMarch is the start of each month in a year that ends with February.
	daysFromMarch = [13]int64{0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}
)

// quickDate reads 2024-01-15, but for 29 February.
func quickDate(text []byte) (int32, bool) {
	if len(text) != 10 || text[0]-'1' > 8 || !isDigit(text[1]) {
		return 0, false
	}
	year, month, day, ok := threePairs(text[2:], '-')
	if !ok || month > 12 || day < 1 || day > monthDays[month] {
		return 0, false
	}
	y := uint32(year) + 100*(10*uint32(text[0]-'0')+uint32(text[1]-'0')) - uint32(types.Bit(month <= 2))
	const epoch = 719469 // the days from the year 0 to 1970
	return int32(365*y+y/4-y/100+y/400) + int32(daysFromMarch[month]+day) - epoch, true
}

// quickMicros reads 2024-01-15 09:30:00, perhaps with a T and a fraction, and with a Z if zoned.
func quickMicros(text []byte, zoned bool) (int64, bool) {
	if zoned {
		if text[len(text)-1] != 'Z' {
			return 0, false
		}
		text = text[:len(text)-1]
	}
	if len(text) < 19 || len(text) > 26 || text[10] != ' ' && text[10] != 'T' {
		return 0, false
	}
	days, dateOK := quickDate(text[:10])
	hour, minute, second, ok := threePairs(text[11:], ':')
	micros := (int64(days)*secondsPerDay + hour*3600 + minute*60 + second) * 1e6
	if len(text) > 19 {
		fraction, fractionOK := quickDigits(text[20:])
		micros, ok = micros+fraction*types.ShortPow10(26-len(text)), ok && fractionOK && text[19] == '.'
	}
	return micros, ok && dateOK && hour < 24 && minute < 60 && second < 60
}
