package textfile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/textfile"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

type options = map[string]string

func infer(t *testing.T, format textfile.Format, name, data string, hints options) (*textfile.Schema, error) {
	inference, err := textfile.Infer(format, hints)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(strings.NewReader(data), int64(len(data)), name)
	if err == nil {
		err = inference.Add(t.Context(), text)
	}
	if err != nil {
		return nil, err
	}
	return inference.Schema()
}

func read(t *testing.T, s *textfile.Schema, name, data string, workers int) (rows [][]types.Value, _ error) {
	text, err := textfile.Decode(strings.NewReader(data), int64(len(data)), name)
	if err != nil {
		return nil, err
	}
	r, err := s.Open(text)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var group errgroup.Group
	for range workers {
		group.Go(func() error {
			return r.Read(t.Context(), s.Fields, func(b *vector.Batch) error {
				mu.Lock()
				defer mu.Unlock()
				for i := range b.Len {
					rows = append(rows, b.Row(i))
				}
				return nil
			})
		})
	}
	err = group.Wait()
	return rows, err
}

func spell(s *textfile.Schema, rows [][]types.Value) string {
	var lines []string
	for _, row := range rows {
		var values []string
		for i, value := range row {
			if values = append(values, "NULL"); value != nil {
				values[i] = types.Format(s.Fields[i].Type, value)
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return strings.Join(lines, " / ")
}

// inferred returns a file's columns and rows, or its error.
func inferred(t *testing.T, format textfile.Format, data string, hints options) string {
	s, err := infer(t, format, "f", data, hints)
	var rows [][]types.Value
	if err == nil {
		rows, err = read(t, s, "f", data, 1)
	}
	if err != nil {
		if fault.KindOf(err) == fault.Internal {
			t.Errorf("%.80q: an error of no kind: %v", data, err)
		}
		return "error: " + err.Error()
	}
	var columns []string
	for _, f := range s.Fields {
		columns = append(columns, f.Name+" "+f.Type.Name())
	}
	return strings.Join(columns, ", ") + ": " + spell(s, rows)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = "id BIGINT, name STRING, price DOUBLE, day DATE: 1|Zoë|1234.5|2024-01-15 / 2|b|-0.25|2024-02-03"
	const clean = "id,name,price,day\n1,Zoë,1234.5,2024-01-15\n2,b,-0.25,2024-02-03\n"
	utf16 := "\xff\xfe"
	for _, r := range clean {
		utf16 += string([]byte{byte(r), 0})
	}
	for _, data := range []string{
		clean, "\ufeff" + clean, utf16, strings.TrimSpace(clean), "Sales\n\n" + clean + "\n,,,\n", "Sales, 2024,,\n" + clean,
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", ",,\n\n"),
		strings.ReplaceAll(clean, ",", "\t"), strings.ReplaceAll(clean, ",", "|"), strings.ReplaceAll(clean, ",", ", "),
		"sep=;\n id ; name;price;day\n1;Zoë;1.234,5;15.01.2024\n2;b;-0,25;03.02.2024\n",
		"id;name;price;day\n1;Zoë;1\u00a0234,5;15/1/2024\n2;b;\u22120,25;3/2/2024\n",
		"id,name,price,day\n1,Zoë,\"1,234.5\",1/15/2024\n2,b,-.25,2/3/2024\n",
		"id,name,price,day\n\"1\",\"Zoë\",1.2345e3,\"Jan 15, 2024\"\n2,b,-0.25,3-FEB-2024\n",
	} {
		if got := inferred(t, textfile.CSV, data, nil); got != want {
			t.Errorf("%q gives\n%s", data, got)
		}
	}
}

func TestInference(t *testing.T) {
	const c, j = textfile.CSV, textfile.JSON
	many := "n,x\n" + strings.Repeat("1,1.5\n", 300_000)
	for _, test := range []struct {
		format textfile.Format
		data   string
		hints  options
		want   string
	}{
		{c, "zip,id,tel\n01234,12345678901234567890,+4930\n99999,1,+1\n", nil,
			"zip STRING, id STRING, tel STRING: 01234|12345678901234567890|+4930 / 99999|1|+1"},
		{c, "a,b\n9007199254740993,9007199254740993\n1,0.5\n", nil, `error: line 3: column "b": "0.5" is not like its other values`},
		{c, "1,2\n3,4\n", nil, "column0 BIGINT, column1 BIGINT: 1|2 / 3|4"},
		{c, "a,A,\n1,TRUE,x\n", nil, "a BIGINT, A_1 BOOLEAN, column2 STRING: 1|true|x"},
		{c, "t,z\n2024-01-02 3:04 PM,2024-01-02T03:04:05+02:00\n", nil, ": 2024-01-02 15:04:00|2024-01-02 01:04:05"},
		{c, "a,d\n1,2024-02-30\n", nil, "d STRING"},
		{c, "a,d\n1,01/02/2024\n", nil, `error: column "d": "01/02/2024" may have the day or the month first`},
		{c, "a,d\n1,01/02/2024\n", options{"date-order": "mdy"}, "1|2024-01-02"},
		{c, "a,d\n13/02/2024,01/02/2024\n", nil, "2024-02-13|2024-02-01"},
		{c, "a;p\n1;1.234\n", nil, `error: column "p": in "1.234" the mark may set off decimals or thousands`},
		{c, "a,p\n1,\"1,234\"\n", nil, "decimals or thousands"},
		{c, "a;p\n1;1.234\n", options{"decimal-separator": ","}, "p BIGINT: 1|1234"},
		{c, "a;p\n0,5;1.234\n", nil, "0.5|1234"},
		{c, "a,p\n1,1.234\n", nil, "p DOUBLE: 1|1.234"},
		{c, "land,2020\nPeru,7\n", nil, "error: line 1: it may be a header or a row"},
		{c, "land,2020\nPeru,7\n", options{"csv.include-header": "true"}, "land STRING, 2020 BIGINT: Peru|7"},
		{c, "name\nDoe, Jane\nRoe, Jo\n", nil, "error: line 2 has 2 fields"},
		{c, "People\na,b\nx,y\n", options{"csv.skip-lines": "1"}, "a STRING, b STRING: x|y"},
		{c, "a,b\n1,NA\n2,3\n", options{"csv.null-literal": "NA"}, "b BIGINT: 1|NULL / 2|3"},
		{c, "a,b\n1,\"x\ny\"\n2,z\n3\n", nil, "error: line 5: the record has 1 fields"},
		{c, "a,b\n1,x\n2,\"y\n3,z\n", nil, "error: line 3: a quote is opened and never closed"},
		{c, "a,b\n1,x\n2,\"y\"z\n", nil, "error: line 3: text follows a closing quote"},
		{c, "a,b\n1,5\" nail\n", nil, `1|5" nail`},
		{c, "a,b\n1,Zo\xeb\n", nil, "error: line 2: the byte 0xEB is not UTF-8"},
		{c, "a,b\n1,2\n", options{"csv.delimiter": ";"}, `did you mean "csv.field-delimiter"`},
		{c, "\n\n", nil, "it is empty"},
		{c, many + "007,1\n", nil, `error: line 300002: column "n": "007" is not like the BIGINT values`},
		{c, many + "1.5,1\n", nil, `error: line 300002: column "n": "1.5"`},
		{c, many + "1,\"1,500\"\n", nil, `error: line 300002: column "x": "1,500"`},
		{c, many + "1,9007199254740993\n", nil, `error: line 300002: column "x"`},
		{c, many + "007,1\n", options{"sample": "all"}, " / 007|1"},
		{c, many + "007,1\n", options{"text-columns": "N"}, " / 007|1"},
		{c, many + "1,\"" + strings.Repeat("x", textfile.MaxRecordBytes), nil, "error: line 300002: the record is longer than the limit of 32 MiB"},
		{c, strings.Repeat("a,", textfile.MaxColumns) + "a\n", options{"csv.field-delimiter": ","}, "more than 10000 fields"},
		{j, `{"a":1,"m":1,"r":{"x":[1.5]}}` + "\r\n\n" + `{"m":{"k":"v"},"s":"007","a":null}`, nil,
			"a BIGINT, m STRING, r ROW<`x` ARRAY<DOUBLE>>, s STRING: 1|1|{'x': [1.5]}|NULL / NULL|{\"k\":\"v\"}|NULL|007"},
		{j, "[\n {\"a\": 12345678901234567890},\n {\"a\": 1}\n]\n", nil, "a STRING: 12345678901234567890 / 1"},
		{j, "{\n \"d\": \"2024-01-02\"\n}\n", nil, "d DATE: 2024-01-02"},
		{j, `[{"a":1},`, nil, "error: record 2: it is not valid JSON"},
		{j, `[{"a":1}`, nil, "the array is not closed"},
		{j, "{\"a\":1}\n{\"a\":\n", nil, "error: line 2: it is not valid JSON"},
		{j, "{\"a\":1}\n7\n", nil, `error: line 2: "7" is not a JSON object`},
		{j, strings.Repeat("{\"a\":1}\n", 300_000) + `{"b":1}`, nil, `error: line 300001: the key "b" is not among those at the start`},
	} {
		got := inferred(t, test.format, test.data, test.hints)
		if !strings.Contains(got, test.want) {
			t.Errorf("%.80q with %v gives\n%.300s, not\n%s", test.data, test.hints, got, test.want)
		}
	}
}

func TestDeclaredColumns(t *testing.T) {
	fields := []types.Field{{Name: "n", Type: types.TinyIntType}, {Name: "s", Type: types.StringType}, {Name: "d", Type: types.DecimalOf(4, 2)}}
	const damaged = "1,a,1.005\n300,b,2\n\n3\n4,,100,extra\n"
	for _, test := range []struct {
		format textfile.Format
		data   string
		given  options
		want   string
	}{
		{textfile.CSV, damaged, options{"csv.mode": "permissive"}, "1|a|1.01 / NULL|b|2.00 / NULL|NULL|NULL / 3|NULL|NULL / 4|NULL|NULL"},
		{textfile.CSV, damaged, options{"mode": "DropMalformed"}, "1|a|1.01 / NULL|NULL|NULL / 3|NULL|NULL"},
		{textfile.CSV, damaged, options{"csv.mode": "failfast"}, `line 2: column "n": "300" cannot be read as TINYINT`},
		{textfile.CSV, `1,"a\\\"""b",1`, nil, `1|a\""b|1.00`},
		{textfile.CSV, "h!1;;-!", options{"csv.line-delimiter": "!", "delimiter": ";", "header": "true", "nullvalue": "-"}, "1||NULL"},
		{textfile.JSON, `{"n":"1","s":2,"N":3}`, nil, "1|2|NULL"},
		{textfile.JSON, "{}\n{\"n\":1.5}", nil, `line 2: column "n": "1.5" cannot be read as TINYINT`},
		{textfile.JSON, "{\n{\"n\":1.5,\"d\":1}", options{"json.ignore-parse-errors": "true"}, "NULL|NULL|1.00"},
	} {
		s, err := textfile.Declare(test.format, fields, nil, test.given)
		if err != nil {
			t.Fatal(err)
		}
		rows, err := read(t, s, "f", test.data, 1)
		got := spell(s, rows)
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%q with %v gives\n%s, not\n%s", test.data, test.given, got, test.want)
		}
	}
}

func TestACompressedFileThatIsCutShortFails(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, "a,b\n", strings.Repeat("1,2\n", 1000))
	w.Close()
	s, err := infer(t, textfile.CSV, "f.csv.gz", packed.String(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if rows, err := read(t, s, "f.csv.gz", packed.String(), 1); err != nil || len(rows) != 1000 {
		t.Errorf("%d rows: %v", len(rows), err)
	}
	if _, err := read(t, s, "f.csv.gz", packed.String()[:packed.Len()-9], 1); fault.KindOf(err) != fault.Corrupt {
		t.Errorf("got %v", err)
	}
}

// The standard library writes random rows over several chunks, and workers read them back.
func TestRandomRowsSurvive(t *testing.T) {
	pieces := []string{"a", "é", `"`, `""`, ",", ";", "\t", "\n", " ", `\`, "|", "12", "long enough to span words"}
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var want [][]types.Value
		var asCSV, asJSON bytes.Buffer
		w, encoder := csv.NewWriter(&asCSV), json.NewEncoder(&asJSON)
		w.Comma, w.UseCRLF = rune(",;\t"[seed%3]), seed%2 == 1
		_ = w.Write([]string{"a", "b", "c", "d"})
		for id := range int64(20_000) {
			text := "x"
			for range rng.IntN(12) {
				text += pieces[rng.IntN(len(pieces))]
			}
			number, day := []float64{rng.NormFloat64(), float64(rng.IntN(1e9)) / 100}[rng.IntN(2)], rng.Int64N(80_000)-40_000
			date := time.Unix(day*86400, 0).UTC().Format(time.DateOnly)
			_ = w.Write([]string{strconv.FormatInt(id, 10), text, strconv.FormatFloat(number, 'g', -1, 64), date})
			if w.UseCRLF {
				text = strings.ReplaceAll(text, "\n", "\r\n")
			}
			_ = encoder.Encode(map[string]any{"a": id, "b": text, "c": number, "d": date})
			want = append(want, []types.Value{id, text, number, day})
		}
		w.Flush()
		for format, data := range map[textfile.Format]string{textfile.CSV: asCSV.String(), textfile.JSON: asJSON.String()} {
			s, err := infer(t, format, "f", data, nil)
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, format, err)
			}
			got, err := read(t, s, "f", data, 3)
			slices.SortFunc(got, func(a, b []types.Value) int { return types.Compare(a[0], b[0]) })
			if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("seed %d, %s: %d rows that differ, as %s: %v", seed, format, len(got), types.RowOf(s.Fields...), err)
			}
		}
	}
}

func TestNoiseGivesRowsOrAnError(t *testing.T) {
	pieces := []string{"a", "1", ".", ",", ",", ";", `"`, "\n", "\n", "\r", " ", `\`, "{", "}", "[", "]", ":", `"a":`, "Jan", "-", "2024"}
	rng := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		var data string
		for range rng.IntN(16) {
			data += pieces[rng.IntN(len(pieces))]
		}
		inferred(t, textfile.CSV, data, []options{nil, {"csv.escape-character": `\`}}[rng.IntN(2)])
		inferred(t, textfile.JSON, data, nil)
	}
}
