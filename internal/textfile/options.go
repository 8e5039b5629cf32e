package textfile

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// onMalformed says what becomes of a value that its column's type cannot hold.
type onMalformed uint8

const (
	fail onMalformed = iota
	setNull
	dropRow
)

// dialect is how a CSV file marks its fields. An escape of 0 is none.
type dialect struct{ delimiter, quote, escape, lineEnd byte }

// options are what is said about files. For inferred ones, zero leaves a choice to inference.
type options struct {
	dialect
	header      *bool
	skipLines   *int
	null        string
	malformed   onMalformed
	hasMode     bool // without one, a table also refuses records and headers that its columns do not match
	decimal     byte
	dateOrder   dateOrder
	firstYear   int
	dropUnits   bool
	totals      onTotal
	textColumns []string
	sampleBytes int64
}

// sampleBytes is how much text inference reads, unless it is told to read all.
const sampleBytes = 1 << 20

// setter takes an option's value, and returns what it expects if that is wrong.
type setter func(o *options, value string) (expected string)

func character(place func(*options) *byte) setter {
	return func(o *options, value string) string {
		if value == `\t` {
			value = "\t"
		}
		if len(value) != 1 || value[0] >= 0x80 || value[0] == '\n' || value[0] == '\r' {
			return "one ASCII character"
		}
		*place(o) = value[0]
		return ""
	}
}

func choice[T any](values map[string]T, set func(*options, T)) setter {
	return func(o *options, value string) string {
		chosen, ok := values[strings.ToLower(value)]
		if !ok {
			return "one of '" + strings.Join(slices.Sorted(maps.Keys(values)), "', '") + "'"
		}
		set(o, chosen)
		return ""
	}
}

func setLineEnd(o *options, value string) string {
	if value != "\r\n" && (len(value) != 1 || value[0] == 0 || value[0] >= 0x80) {
		return "one ASCII character, or CR and LF"
	}
	o.lineEnd = value[len(value)-1]
	return ""
}

var setters = map[string]setter{
	"csv.field-delimiter":  character(func(o *options) *byte { return &o.delimiter }),
	"csv.quote-character":  character(func(o *options) *byte { return &o.quote }),
	"csv.escape-character": character(func(o *options) *byte { return &o.escape }),
	"csv.line-delimiter":   setLineEnd,
	"json.line-delimiter":  setLineEnd,
	"csv.null-literal":     func(o *options, value string) string { o.null = value; return "" },
	"csv.include-header":   choice(map[string]bool{"true": true, "false": false}, func(o *options, v bool) { o.header = &v }),
	"csv.mode": choice(map[string]onMalformed{"permissive": setNull, "dropmalformed": dropRow, "failfast": fail},
		func(o *options, v onMalformed) { o.malformed, o.hasMode = v, true }),
	"json.ignore-parse-errors": choice(map[string]onMalformed{"true": setNull, "false": fail},
		func(o *options, v onMalformed) { o.malformed = v }),
	"csv.skip-lines": func(o *options, value string) string {
		n, err := strconv.ParseUint(value, 10, 31)
		if o.skipLines = new(int(n)); err != nil {
			return "a number of lines"
		}
		return ""
	},
	"decimal-separator": choice(map[string]byte{".": '.', ",": ','}, func(o *options, v byte) { o.decimal = v }),
	"date-order":        choice(map[string]dateOrder{"dmy": dayFirst, "mdy": monthFirst}, func(o *options, v dateOrder) { o.dateOrder = v }),
	"sample":            choice(map[string]int64{"start": sampleBytes, "all": math.MaxInt64}, func(o *options, v int64) { o.sampleBytes = v }),
	"units":             choice(map[string]bool{"drop": true}, func(o *options, v bool) { o.dropUnits = v }),
	"total-rows":        choice(map[string]onTotal{"skip": skipTotal, "keep": keepTotal}, func(o *options, v onTotal) { o.totals = v }),
	"first-year": func(o *options, value string) string {
		if o.firstYear, _ = strconv.Atoi(value); o.firstYear < 1000 || o.firstYear > 9900 {
			return "a year of four digits"
		}
		return ""
	},
	"text-columns": func(o *options, value string) string {
		for name := range strings.SplitSeq(value, ",") {
			o.textColumns = append(o.textColumns, strings.TrimSpace(name))
		}
		return ""
	},
}

// tableOptions lists Paimon's options of each format, each with the other names that Java takes for it.
var tableOptions = map[Format][][]string{
	CSV: {
		{"csv.field-delimiter", "field-delimiter", "seq", "delimiter"},
		{"csv.line-delimiter", "lineSep"},
		{"csv.quote-character", "quote"},
		{"csv.escape-character", "escape"},
		{"csv.include-header", "header"},
		{"csv.null-literal", "nullvalue"},
		{"csv.mode", "mode"},
	},
	JSON: {{"json.line-delimiter"}, {"json.ignore-parse-errors"}},
}

// hints lists the options of files whose columns are inferred.
var hints = map[Format][]string{
	CSV: {
		"csv.field-delimiter", "csv.quote-character", "csv.escape-character", "csv.include-header", "csv.null-literal",
		"csv.skip-lines", "decimal-separator", "date-order", "first-year", "units", "total-rows", "sample", "text-columns",
	},
	JSON: {"date-order", "first-year", "sample", "text-columns"},
}

func (o *options) set(key, value string) error {
	if expected := setters[key](o, value); expected != "" {
		return fault.Invalidf("option %q must be %s, not %q", key, expected, value)
	}
	return nil
}

func (d dialect) check() error {
	if d.delimiter == d.quote && d.quote != 0 || d.delimiter == d.escape && d.escape != 0 || d.delimiter == d.lineEnd {
		return fault.Invalidf("the field delimiter %q must differ from the quote, the escape and the line delimiter", d.delimiter)
	}
	return nil
}

func parseTableOptions(format Format, given map[string]string) (options, error) {
	o := options{dialect: dialect{',', '"', '\\', '\n'}}
	for _, names := range tableOptions[format] {
		if i := slices.IndexFunc(names, func(name string) bool { _, ok := given[name]; return ok }); i >= 0 {
			if err := o.set(names[0], given[names[i]]); err != nil {
				return o, err
			}
		}
	}
	if format == JSON {
		return o, nil
	}
	return o, o.check()
}

func parseHints(format Format, given map[string]string) (options, error) {
	o := options{dialect: dialect{quote: '"', lineEnd: '\n'}, sampleBytes: sampleBytes}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(hints[format], key) {
			return o, fault.Invalidf("a %s file has no option %q%s", format, key, fault.Suggest(key, hints[format]))
		}
		if err := o.set(key, given[key]); err != nil {
			return o, err
		}
	}
	return o, o.check()
}

// hint spells an option as a statement gives it.
func hint(key, value string) string {
	return "/*+ OPTIONS('" + key + "' = '" + strings.ReplaceAll(value, "'", "''") + "') */"
}
