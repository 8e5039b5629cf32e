package textfile_test

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/textfile"
	"github.com/flightd/flightd/internal/types"
)

// oneColumn makes a file whose column v has the given values, from line 2.
func oneColumn(values ...string) string {
	return "k,v\nx,\"" + strings.Join(values, "\"\nx,\"") + "\"\n"
}

func TestColumnsAsSpreadsheetsShowThem(t *testing.T) {
	for _, test := range []struct {
		values string
		hints  options
		want   string
	}{
		{"$1,234.50|-$2.25|$-3|($4.00)|0", nil, "v DOUBLE: 1234.5 / -2.25 / -3.0 / -4.0 / 0.0"},
		{"1.234,50 €|-2,25\u00a0€", nil, "v DOUBLE: 1234.5 / -2.25"},
		{"R$ 12|R$ 7", nil, "v BIGINT: 12 / 7"},
		{"$.50|$1", nil, "v DOUBLE: 0.5 / 1.0"},
		{"1.5|(2.5)|3.5-|\u22124.5", nil, "v DOUBLE: 1.5 / -2.5 / -3.5 / -4.5"},
		{"1 234,5|2,5", nil, "v DOUBLE: 1234.5 / 2.5"},
		{"1'234.5|2.5", nil, "v DOUBLE: 1234.5 / 2.5"},
		{"$1,234|$5", nil, "decimals or thousands"},
		{"$1|€2|$3", nil, `line 3: column "v": "€2" is in another unit than "$1"`},
		{"12%|7.5%", nil, `line 2: column "v": "12%" is a number with a unit`},
		{"12 kg|7.5 kg", options{"units": "drop"}, "v DOUBLE: 12.0 / 7.5"},
		{"EUR 12|EUR 7", nil, "is a number with a unit"},
		{"1|2|3|4|5|6 kg|7 lb", nil, "is in another unit"},
		{"1.5|NA|NA|NA", nil, `line 3: column "v": "NA" is not like its other values, such as "1.5"; add /*+ OPTIONS('csv.null-literal' = 'NA') */`},
		{"#DIV/0!|1|2", nil, `line 2: column "v": "#DIV/0!" is not like`},
		{"1.5|2.5|3,5", nil, `line 4: column "v": "3,5" is not like`},
		{"1|about 2|3", options{"text-columns": "v"}, "v STRING: 1 / about 2 / 3"},
		{"7|2024-01-02|2024-01-03", nil, `line 2: column "v": "7" is not like`},
		{"2024-01-30|2024-02-30|2024-03-30", nil, `line 3: column "v": "2024-02-30" is not like`},
		{"13/01/2024|14/01/2024|01/15/2024", nil, `line 4: column "v": "01/15/2024" is not like`},
		{"13/01/2024", options{"date-order": "mdy"}, "does not agree with the given 'date-order'"},
		{"1/15/24|2/3/24", nil, `"1/15/24" has a year of two digits`},
		{"15/01/24", options{"first-year": "1950"}, "may start with the day, the month or the year"},
		{"1/15/24|2/3/50", options{"first-year": "1950", "date-order": "mdy"}, "v DATE: 2024-01-15 / 1950-02-03"},
		{"15-Jan-24|3-Feb-25", options{"first-year": "1925"}, "v DATE: 2024-01-15 / 1925-02-03"},
		{"9007199254740993.0|1.0", nil, "v STRING: 9007199254740993.0 / 1.0"},
		// These are names, not measures.
		{"536365|536366|C536379", nil, "v STRING"},
		{"12|14|12B", nil, "v STRING"},
		{"10001|10002|01234|n/a", nil, "v STRING"},
		{"(1)|(2)", nil, "v STRING"},
		{"555 123 456|555 123 457", nil, "v STRING"},
		{"12 Main|14 Oak|3 Elm", nil, "v STRING"},
		{"Room 12|Room 14", nil, "v STRING"},
		{"ALL-12|ALL-14", nil, "v STRING"},
		{"1.2.24|1.3.10", nil, "v STRING"},
		{"1984|Dune|Emma", nil, "v STRING"},
		{"NA|EU", nil, "v STRING: NA / EU"},
	} {
		got := strings.ReplaceAll(inferred(t, textfile.CSV, oneColumn(strings.Split(test.values, "|")...), test.hints), "x|", "")
		if !strings.Contains(got, test.want) {
			t.Errorf("%s with %v gives\n%s, not\n%s", test.values, test.hints, got, test.want)
		}
	}
}

func TestRowsThatAreNotData(t *testing.T) {
	const c, j = textfile.CSV, textfile.JSON
	const sales = "item,n\nnail,1\nbolt,2\n"
	for _, test := range []struct {
		format textfile.Format
		data   string
		hints  options
		want   string
	}{
		{c, sales + "Total,3\n", nil, `line 4: "Total,3" looks like a total`},
		{c, "a,b,n\n1,x,$1\n2,y,$2\n,GRAND TOTAL:,$3\n,,\n", nil, "line 4"},
		{c, sales + strings.Repeat("nail,1\n", 200_000) + "Sum,3", nil, `line 200004: "Sum,3" looks like a total`},
		{c, "id,n\n1,1\nSubtotal,1\n2,2\nTotal,3\n", options{"total-rows": "skip"}, "id BIGINT, n BIGINT: 1|1 / 2|2"},
		{c, sales + "Total,3\n", options{"total-rows": "keep"}, "bolt|2 / Total|3"},
		{c, "firm,land,n\nTotal,France,1\n", nil, "Total|France|1"},
		{c, "item,weight\n,kg\nnail,1\nbolt,2\n", nil, `line 2: column "weight": "kg" is not like`},
		{c, "a, b, c\n1, x,\"y, z\"\n2, , w\n", nil, "1|x|y, z / 2|NULL|w"},
		{c, oneColumn("$1") + strings.Repeat("x,$1\n", 300_000) + "x,€1\n", nil, `line 300003: column "v": "€1"`},
		{j, `{"n":1}` + "\n" + `{"n":"n/a"}` + "\n" + `{"n":2}`, nil, `line 2: column "n": "n/a" is not like`},
		{j, `{"d":"2024-01-02","s":""}` + "\n" + `{"s":"x","d":""}`, nil, "d DATE, s STRING: 2024-01-02| / NULL|x"},
	} {
		if got := inferred(t, test.format, test.data, test.hints); !strings.Contains(got, test.want) {
			t.Errorf("%.80q with %v gives\n%.300s, not\n%s", test.data, test.hints, got, test.want)
		}
	}
}

func TestATableWithNoModeRefusesWhatItWouldMisread(t *testing.T) {
	fields := []types.Field{{Name: "s", Type: types.StringType}, {Name: "n", Type: types.IntType}}
	header := options{"csv.include-header": "true"}
	for _, test := range []struct {
		data  string
		given options
		want  string
	}{
		{"a,1\nb,n/a\n", nil, `line 2: column "n": "n/a" cannot be read as INT; correct it, or set the table's 'csv.mode' to 'permissive'`},
		{"a,1\nb,n/a\n", options{"csv.mode": "permissive"}, "a|1 / b|NULL"},
		{"a,3000000000\n", nil, `line 1: column "n": "3000000000"`},
		{"a,1,234\n", nil, "line 1: the record has 3 fields, but the table has 2 columns"},
		{"a,1,,\nb\n", nil, "a|1 / b|NULL"},
		{"S,N\r\na,1\r\n", nil, "line 1 is a header"},
		{"S,N\r\na,1\r\n", header, "a|1"},
		{"n,s\n1,2\n", header, "in another order"},
		{"s;n\na;1\n", header, "separated by ';', not ','"},
	} {
		s, err := textfile.Declare(textfile.CSV, fields, nil, test.given)
		if err != nil {
			t.Fatal(err)
		}
		rows, err := read(t, s, "f", test.data, 1)
		got := spell(s, rows)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, test.want) && (err == nil || !strings.Contains(got, test.want)) {
			t.Errorf("%q with %v gives\n%s, not\n%s", test.data, test.given, got, test.want)
		}
	}
}

func TestGivenTypesTakeOnlyWhatTheyKeep(t *testing.T) {
	for _, test := range []struct {
		t            *types.Type
		values, want string
	}{
		{types.DateType, "15.01.2024|16.01.2024 00:00", "x|2024-01-15 / x|2024-01-16"},
		{types.DateType, "2024-01-15 09:30:00", "line 2"},
		{types.DateType, "45306", "line 2"},
		{types.TimestampOf(6), "45306", "line 2"},
		{types.IntType, "12.0|1,200.00", "x|12 / x|1200"},
		{types.IntType, "12.0|12.5", "line 3"},
		{types.IntType, "1.000|2.000", "line 2"},
		{types.DecimalOf(8, 2), "$1,234.50|($2.00)", "x|1234.50 / x|-2.00"},
	} {
		data := oneColumn(strings.Split(test.values, "|")...)
		inference, _ := textfile.Infer(textfile.CSV, nil)
		if err := inference.Add(t.Context(), strings.NewReader(data)); err != nil {
			t.Fatal(err)
		}
		s, err := inference.SchemaAs([]*types.Type{nil, test.t})
		if err != nil {
			t.Fatal(err)
		}
		rows, err := read(t, s, "f", data, 1)
		got := spell(s, rows)
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ":")
		}
		if got != test.want {
			t.Errorf("%s as %s gives %s (%v), not %s", test.values, test.t.Name(), got, err, test.want)
		}
	}
}
