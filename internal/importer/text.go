package importer

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/textfile"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// textSource reads CSV or JSON files under one inferred schema.
type textSource struct {
	*inputs
	hints     map[string]string
	inference *textfile.Inference
	schema    *textfile.Schema
	sawAll    bool // the sample had every row
}

// sampleAll makes the next inference read every row, and reports whether that can show more.
func (s *textSource) sampleAll() bool {
	hints := map[string]string{}
	maps.Copy(hints, s.hints)
	hints["sample"], s.hints = "all", hints
	return !s.sawAll
}

func (s *textSource) names(ctx context.Context) (_ []string, err error) {
	if s.inference, err = textfile.Infer(textfile.Format(s.format), s.hints); err != nil {
		return nil, inFlags(err)
	}
	defer s.progress.begin("Inferring", s.bytes())()
	for i := 0; i < len(s.files) && !s.inference.Done(); i++ {
		if err := s.sample(ctx, s.files[i]); err != nil {
			return nil, s.files[i].explain(inFlags(err))
		}
	}
	s.sawAll = !s.inference.Done()
	if names := s.inference.Names(); len(names) > 0 {
		return names, nil
	}
	return nil, s.files[0].explain(fault.Invalidf("there are no columns to read: it is empty"))
}

func (s *textSource) sample(ctx context.Context, f *file) error {
	open, text, err := s.openText(f)
	if err != nil {
		return err
	}
	defer open.Close()
	return s.inference.Add(ctx, text)
}

// sampledPlace is how inference places a value.
var sampledPlace = regexp.MustCompile(`^(?:file (\d+), )?((?:line|record) \d+: (?s:.*))`)

func (s *textSource) settle(wanted []*types.Type) (read []*types.Type, err error) {
	if s.schema, err = s.inference.SchemaAs(wanted); err != nil {
		f, err := s.files[0], inFlags(err)
		if place := sampledPlace.FindStringSubmatch(err.Error()); place != nil {
			number, _ := strconv.Atoi(place[1])
			f, err = s.files[max(number, 1)-1], fault.Invalidf("%s", place[2])
		} else if len(s.files) > 1 {
			return nil, err
		}
		return nil, f.explain(err)
	}
	for _, field := range s.schema.Fields {
		read = append(read, field.Type)
	}
	return read, nil
}

// lateValue is one that the sample's types do not take.
type lateValue struct{ cause error }

func (v *lateValue) Error() string {
	return v.cause.Error() + "; correct it, or give --null if it stands for NULL, or the flag that says how it is written"
}

// isAmbiguous reports whether a sample can be read in two ways, between which later rows may decide.
func isAmbiguous(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "add --date-order") || strings.Contains(err.Error(), "add --decimal-separator"))
}

func (s *textSource) read(ctx context.Context, p *plan, sink vector.Sink) error {
	for _, f := range s.files {
		var sinkErr error // which is no fault of the file
		err := s.readFile(ctx, f, p, func(b *vector.Batch) error { sinkErr = sink(b); return sinkErr })
		switch {
		case sinkErr != nil:
			return sinkErr
		case textfile.IsLate(err):
			return &lateValue{f.explain(asMisfit(err))}
		case err != nil:
			return f.explain(inFlags(err))
		}
	}
	return nil
}

func (s *textSource) readFile(ctx context.Context, f *file, p *plan, sink vector.Sink) error {
	open, text, err := s.openText(f)
	if err != nil {
		return err
	}
	defer open.Close()
	reader, err := s.schema.Open(text)
	if err != nil {
		return err
	}
	const mostWorkers = 16 // which outrun any one writer
	newStep := func() textfile.Step { return p.newConverter(f).convert }
	return reader.ReadInOrder(ctx, p.reads(), min(runtime.GOMAXPROCS(0)+1, mostWorkers), newStep, sink)
}

var (
	sampleRemedy = regexp.MustCompile(`(?s); add /\*\+ OPTIONS\('sample'.*`)
	sampledType  = regexp.MustCompile(`is not like the (.+) values at the start$`)
	sqlHint      = regexp.MustCompile(`/\*\+ OPTIONS\('([a-z.-]+)' = '((?:[^']|'')*)'\) \*/(?:(,? or) '([^']*)')?`)
	namedHint    = regexp.MustCompile(`option "[a-z.-]+"|'[a-z.]+-[a-z-]+'`)
)

// asMisfit leaves out the advice to sample more, which an import follows by itself.
func asMisfit(err error) error {
	return fault.Invalidf("%s", sampledType.ReplaceAllString(sampleRemedy.ReplaceAllString(err.Error(), ""), "cannot be read as $1"))
}

// HintFlags names the flag that gives each of textfile's hints.
var HintFlags = map[string]string{
	"csv.field-delimiter": "delimiter", "csv.quote-character": "quote", "csv.escape-character": "escape",
	"csv.include-header": "header", "csv.null-literal": "null", "csv.skip-lines": "skip-lines",
	"decimal-separator": "decimal-separator", "date-order": "date-order", "first-year": "first-year",
	"units": "units", "total-rows": "total-rows", "sample": "sample",
}

// inFlags rewords the hints of SQL that an error advises as flags.
func inFlags(err error) error {
	text := sqlHint.ReplaceAllStringFunc(err.Error(), func(hint string) string {
		parts := sqlHint.FindStringSubmatch(hint)
		flag := spellFlag(parts[1], strings.ReplaceAll(parts[2], "''", "'"))
		if parts[3] != "" {
			flag += parts[3] + " " + spellFlag(parts[1], parts[4])
		}
		return flag
	})
	text = namedHint.ReplaceAllStringFunc(text, func(named string) string {
		if flag := HintFlags[strings.Trim(strings.TrimPrefix(named, "option "), `"'`)]; flag != "" {
			return "--" + flag
		}
		return named
	})
	if text == err.Error() {
		return err
	}
	return fault.New(fault.KindOf(err), "%s", text)
}

func spellFlag(hint, value string) string {
	switch flag := HintFlags[hint]; {
	case hint == "text-columns":
		return "--type " + ShellWord(value+"=STRING")
	case flag == "header":
		return "--header=" + value
	case flag != "":
		return fmt.Sprintf("--%s %s", flag, ShellWord(value))
	}
	return "--hint " + ShellWord(hint+"="+value)
}

var plainWord = regexp.MustCompile(`^\w[\w./:=+-]*$|^\.?/[\w./-]+$`)

// ShellWord quotes text, if it must, so that a shell takes it for one word.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
