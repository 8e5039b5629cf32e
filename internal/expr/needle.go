package expr

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// needle rules out most texts that lack a literal, by three of its bytes. Its
// zero value rules out none.
type needle struct {
	length int
	bytes  [3]byte // the first, the middle and the last
	fold   byte    // set in each byte before it is compared
}

// newNeedle takes the longest part of a literal that every match spells in the same
// bytes, apart from the bit that is an ASCII letter's case.
func newNeedle(literal string, ignoreCase bool) (n needle) {
	var longest string
	for part := range strings.FieldsFuncSeq(literal, func(r rune) bool {
		// U+FFFD also matches what is not UTF-8, and I, K and S have a third case outside ASCII.
		return r == utf8.RuneError || ignoreCase && (r >= utf8.RuneSelf || strings.ContainsRune("iksIKS", r))
	}) {
		if len(part) > len(longest) {
			longest = part
		}
	}
	if ignoreCase {
		n.fold = 'a' - 'A'
	}
	if n.length = len(longest); n.length > 0 {
		n.bytes = [3]byte{longest[0] | n.fold, longest[n.length/2] | n.fold, longest[n.length-1] | n.fold}
	}
	return n
}

// regexpNeedle returns a needle that every match holds.
func regexpNeedle(re *syntax.Regexp) (n needle) {
	switch re.Op {
	case syntax.OpLiteral:
		return newNeedle(string(re.Rune), re.Flags&syntax.FoldCase != 0)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range re.Sub {
			n = n.longer(regexpNeedle(part))
		}
	}
	return n
}

func (n needle) longer(other needle) needle {
	if other.length > n.length {
		return other
	}
	return n
}

func (n *needle) mayBeIn(s string) bool { return n.length == 0 || n.search(s) }

func (n *needle) searchPortably(s string) bool {
	for i := 0; i+n.length <= len(s); i++ {
		if s[i]|n.fold == n.bytes[0] && s[i+n.length/2]|n.fold == n.bytes[1] && s[i+n.length-1]|n.fold == n.bytes[2] {
			return true
		}
	}
	return false
}
