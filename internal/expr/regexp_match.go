package expr

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	// maxInstructions bounds the programs that a matcher runs, each of which has a table.
	maxInstructions = 256
	// A matcher gives up on a text after so many steps for each of its bytes and instructions,
	// or with so many choices open.
	stepsPerByte = 16
	maxChoices   = 1 << 14
)

// instruction is one of regexp/syntax, with what a matcher wants to know beforehand.
type instruction struct {
	syntax.Inst
	// begins is false for the bytes at which it must fail. For ASCII it is exact if it takes a character.
	begins [256]bool
	// repeats says that it is the choice in x* or x+, where x is one character.
	repeats bool
}

// program is a regular expression for a matcher. It is immutable.
type program struct {
	instructions []instruction
	start        uint32
	anchored     bool
	// looping says that it begins with x+. If no match starts at an x, none does at those after it.
	looping bool
}

// newProgram returns nil for an expression that is too long.
func newProgram(re *syntax.Regexp) *program {
	compiled, err := syntax.Compile(re.Simplify())
	if err != nil || len(compiled.Inst) > maxInstructions {
		return nil
	}
	p := &program{
		instructions: make([]instruction, len(compiled.Inst)), start: uint32(compiled.Start),
		anchored: compiled.StartCond()&syntax.EmptyBeginText != 0,
	}
	for pc, in := range compiled.Inst {
		own := &p.instructions[pc]
		own.Inst = in
		own.repeats = in.Op == syntax.InstAlt && takesCharacter(in.Out, compiled) && compiled.Inst[in.Out].Out == uint32(pc)
		if takesCharacter(uint32(pc), compiled) {
			for c := range own.begins {
				own.begins[c] = c >= utf8.RuneSelf || in.MatchRune(rune(c))
			}
		}
	}
	for pc := range p.instructions {
		var seen [maxInstructions]bool
		p.markBeginnings(&p.instructions[pc].begins, uint32(pc), &seen)
	}
	if takesCharacter(p.start, compiled) {
		next := &p.instructions[p.instructions[p.start].Out]
		p.looping = next.repeats && next.Out == p.start
	}
	return p
}

func takesCharacter(pc uint32, p *syntax.Prog) bool { return p.Inst[pc].Op >= syntax.InstRune }

// markBeginnings adds the bytes at which the program may go on from pc.
func (p *program) markBeginnings(begins *[256]bool, pc uint32, seen *[maxInstructions]bool) {
	if seen[pc] {
		return
	}
	seen[pc] = true
	switch in := &p.instructions[pc]; {
	case in.Op == syntax.InstFail, in.Op == syntax.InstEmptyWidth && syntax.EmptyOp(in.Arg)&syntax.EmptyEndText != 0:
	case in.Op == syntax.InstMatch || in.Op >= syntax.InstRune:
		for c, can := range &in.begins {
			begins[c] = begins[c] || can || in.Op == syntax.InstMatch
		}
	case in.Op == syntax.InstAlt || in.Op == syntax.InstAltMatch:
		p.markBeginnings(begins, in.Arg, seen)
		fallthrough
	default:
		p.markBeginnings(begins, in.Out, seen)
	}
}

// choice is something to go back to: pc at each position from last down to first or, if
// restores is set, the value last of the bound pc.
type choice struct {
	first, last int
	pc          uint32
	restores    bool
}

// matcher finds what package regexp finds, several times sooner for usual patterns and without
// allocating. It backtracks and remembers nothing, so it counts its steps, and leaves a text that
// takes too many to package regexp. The time thus stays linear.
type matcher struct {
	*program
	text    string
	whole   bool
	steps   int // that are left
	choices []choice
	bounds  []int // of the match and each group
	found   []int
}

// matches reports whether there is a match.
func (m *matcher) matches(p pattern, text string) bool {
	if p.whole {
		return len(m.find(p, text, 1)) > 0
	}
	if m.try(p, text, 1) {
		return len(m.found) > 0
	}
	return p.MatchString(text)
}

// try reports whether it has found the matches within its steps.
func (m *matcher) try(p pattern, text string, most int) bool {
	if p.program == nil {
		return false
	}
	m.program, m.text, m.whole, m.found = p.program, text, p.whole, m.found[:0]
	m.steps = stepsPerByte * (len(text) + len(m.instructions))
	m.findAll(p.width, most)
	return m.steps >= 0
}

// find lends the bounds of the first matches, or for -1 of all, one after another.
func (m *matcher) find(p pattern, text string, most int) []int {
	if m.try(p, text, most) {
		return m.found
	}
	m.found = m.found[:0]
	for _, match := range p.FindAllStringSubmatchIndex(text, most) {
		if !p.whole || match[1]-match[0] == len(text) {
			m.found = append(m.found, match...)
		}
	}
	return m.found
}

// findAll skips an empty match that touches the one before, as package regexp does.
func (m *matcher) findAll(width, most int) {
	m.bounds = slices.Grow(m.bounds[:0], width)[:width]
	text, begins, last := m.text, &m.instructions[m.start].begins, len(m.text)
	if m.anchored || m.whole {
		last = 0
	}
	for at, previousEnd := 0, -1; at <= last && most != 0 && m.steps >= 0; {
		for at < last && !begins[text[at]] && text[at] < utf8.RuneSelf {
			at++
		}
		end := m.matchAt(at)
		if end > previousEnd {
			m.bounds[0], m.bounds[1], previousEnd = at, end, end
			m.found, most = append(m.found, m.bounds...), most-1
		}
		for end < 0 && m.looping && at < last && text[at] < utf8.RuneSelf && begins[text[at]] {
			at++
		}
		if end <= at {
			_, size := utf8.DecodeRuneInString(text[at:])
			end = at + max(size, 1)
		}
		at = end
	}
}

// matchAt returns the end of the match that starts at a position, or -1.
func (m *matcher) matchAt(at int) int {
	text, instructions, pc := m.text, m.instructions, m.start
	m.choices = m.choices[:0]
	for i := 2; i < len(m.bounds); i++ {
		m.bounds[i] = -1
	}
	for m.steps--; m.steps >= 0; m.steps-- {
		in := &instructions[pc]
		ok := at == len(text) || in.begins[text[at]]
		switch pc = in.Out; {
		case !ok:
		case in.Op >= syntax.InstRune:
			if ok = at < len(text); ok && text[at] >= utf8.RuneSelf {
				r, size := utf8.DecodeRuneInString(text[at:])
				ok, at = in.MatchRune(r), at+size-1
			}
			at++
		case in.Op == syntax.InstAlt || in.Op == syntax.InstAltMatch:
			first := at
			if in.repeats {
				for takes := &instructions[pc].begins; at < len(text) && text[at] < utf8.RuneSelf && takes[text[at]]; {
					at++
				}
				m.steps -= at - first
			}
			m.push(choice{first: first, last: at, pc: in.Arg})
		case in.Op == syntax.InstCapture:
			m.push(choice{last: m.bounds[in.Arg], pc: in.Arg, restores: true})
			m.bounds[in.Arg] = at
		case in.Op == syntax.InstEmptyWidth:
			ok = in.MatchEmptyWidth(byteAt(text, at-1), byteAt(text, at))
		case in.Op == syntax.InstMatch && (!m.whole || at == len(text)):
			return at
		default:
			ok = in.Op == syntax.InstNop
		}
		if !ok {
			if pc, at = m.back(); at < 0 {
				break
			}
		}
	}
	return -1
}

func (m *matcher) push(c choice) {
	if m.choices = append(m.choices, c); len(m.choices) > maxChoices {
		m.steps = -1
	}
}

// back returns the latest choice that may lead somewhere, or the position -1.
func (m *matcher) back() (pc uint32, at int) {
	for ; len(m.choices) > 0; m.choices = m.choices[:len(m.choices)-1] {
		c := &m.choices[len(m.choices)-1]
		if c.restores {
			m.bounds[c.pc] = c.last
			continue
		}
		text, begins := m.text, &m.instructions[c.pc].begins
		for at = c.last; at >= c.first; at-- {
			if at == len(text) || begins[text[at]] {
				c.last = at - 1
				return c.pc, at
			}
		}
	}
	return 0, -1
}

// byteAt serves assertions as the character would, since they know only ASCII.
func byteAt(text string, i int) rune {
	if i < 0 || i >= len(text) {
		return -1
	}
	return rune(text[i])
}
