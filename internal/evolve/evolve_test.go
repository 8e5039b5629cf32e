package evolve

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func convert(t *testing.T, v *vector.Vector, to *types.Type) (string, error) {
	t.Helper()
	f, err := New(v.Type, to)
	if err == nil {
		v, err = f(v)
	}
	if err != nil {
		return "", err
	}
	var rows []string
	for i := range v.Len {
		rows = append(rows, types.Format(to, v.Value(i)))
	}
	return strings.Join(rows, " "), nil
}

func TestWhatWidensAndWhatIsFree(t *testing.T) {
	short := sized(types.VarChar, 3)
	for _, c := range []struct {
		from, to     *types.Type
		widens, free bool
	}{
		{types.IntType.WithNotNull(true), types.IntType, true, true},
		{short, types.StringType, true, true},
		{sized(types.VarBinary, 3), types.BytesType, true, true},
		{types.MapOf(short, types.ArrayOf(short)), types.MapOf(short, types.ArrayOf(types.StringType)), true, true},
		{sized(types.Char, 3), short, true, false},
		{types.TinyIntType, types.BigIntType, true, false},
		{types.FloatType, types.DoubleType, true, false},
		{types.DecimalOf(5, 2), types.DecimalOf(18, 2), true, false},
		{types.TimestampOf(4), types.TimestampOf(6), true, false},
		{types.StringType, short, false, false},
		{sized(types.Binary, 3), sized(types.Binary, 4), false, false},
		{types.BigIntType, types.IntType, false, false},
		{types.IntType, types.DoubleType, false, false},
		{types.DecimalOf(5, 2), types.DecimalOf(19, 2), false, false},
		{types.DecimalOf(5, 2), types.DecimalOf(6, 3), false, false},
		{types.TimestampOf(3), types.TimestampOf(6), false, false},
		{types.RowOf(field(1, "a", short)), types.RowOf(field(2, "a", short)), false, false},
	} {
		f, err := New(c.from, c.to)
		if widens := Widens(c.from, c.to); err != nil || widens != c.widens || (f == nil) != c.free {
			t.Errorf("%s to %s: widens %t, free %t, error %v", c.from, c.to, widens, f == nil, err)
		}
	}
}

func TestFieldsOfNullRowsAreNotCast(t *testing.T) {
	rows := vector.Of(types.RowOf(field(1, "a", types.StringType)), []types.Value{"junk"}, []types.Value{"7"})
	rows.Valid = []bool{false, true}
	if got, err := convert(t, rows, types.RowOf(field(1, "a", types.IntType))); got != "NULL {'a': 7}" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDictionariesAreRead(t *testing.T) {
	v := vector.New(types.StringType)
	v.Repeat(vector.Of(types.StringType, "12.345"), 2)
	for to, want := range map[*types.Type]string{
		types.IntType: "12 12", types.DecimalOf(5, 2): "12.35 12.35", sized(types.VarChar, 1): "1 1",
	} {
		if got, err := convert(t, v, to); got != want {
			t.Errorf("to %s: got %s, %v", to, got, err)
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	text, byText := vector.Of(types.StringType, "abc"), types.MapOf(types.StringType, types.IntType)
	for _, c := range []struct {
		from *vector.Vector
		to   *types.Type
		kind fault.Kind
		says string
	}{
		{text, types.IntType, fault.Invalid, "'abc' cannot be read as INT"},
		{text, types.ArrayOf(types.IntType), fault.Unsupported, "from STRING to ARRAY<INT>"},
		{text, sized(types.Char, types.MaxLength), fault.Limit, "65536"},
		{vector.New(byText), types.MapOf(types.IntType, types.IntType), fault.Unsupported, "from MAP<STRING, INT>"},
		{vector.Of(types.IntType, int64(1000)), types.DecimalOf(5, 2).WithNotNull(true), fault.Invalid, "1000"},
	} {
		if _, err := convert(t, c.from, c.to); fault.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s to %s: got %v", c.from.Type, c.to, err)
		}
	}
}
