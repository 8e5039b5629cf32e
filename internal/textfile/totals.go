package textfile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// onTotal says what becomes of a row that looks like the sum of others.
type onTotal uint8

const (
	refuseTotal onTotal = iota
	skipTotal
	keepTotal
)

var totalLabels = []string{"total", "totals", "totale", "totaal", "subtotal", "sum", "summe", "suma", "grand total", "gesamt"}

// isTotal reports whether a record has a label such as "Total", and after it only numbers.
func isTotal(fields []span, data []byte) bool {
	for len(fields) > 1 && fields[0].from == fields[0].to {
		fields = fields[1:]
	}
	if initial := data[fields[0].from] | 0x20; initial != 't' && initial != 's' && initial != 'g' {
		return false
	}
	label := view(bytes.TrimRight(fields[0].in(data), ": "))
	if !slices.ContainsFunc(totalLabels, func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, label) }) {
		return false
	}
	sums := 0
	for _, field := range fields[1:] {
		if text := trim(field.in(data)); len(text) > 0 {
			if a, ok := parseAmount(text); !ok || len(bytes.Trim(a.number, "0123456789.,' \u00a0\u202f")) > 0 {
				return false
			}
			sums++
		}
	}
	return sums > 0
}

func errTotal(record []byte) error {
	return fault.Invalidf("%.100q looks like a total of other rows; add %s to leave such rows out, or 'keep'",
		bytes.TrimSpace(bytes.ReplaceAll(record, []byte{0}, nil)), hint("total-rows", "skip"))
}
