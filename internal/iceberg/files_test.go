package iceberg

import (
	"strconv"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

func TestOnlyFilesThatNeedNoMergeAreChosen(t *testing.T) {
	for _, c := range []struct {
		levels, option string // of one bucket's files; a minus marks one with deletions
		afresh         bool
		want           string
	}{
		{"0 3 5 5", "", false, "5 5"},
		{"0", "", false, ""},
		{"0", "", true, "0"},
		{"0-", "", true, ""},
		{"0 0", "", true, ""},
		{"3 3", "", true, "3 3"},
		{"2 3", "", true, ""},
		{"5 7", "", false, "7"}, // the table once had more levels
		{"0 3 5", "deletion-vectors.enabled", false, "3 5"},
	} {
		var live []*paimon.Entry
		for _, name := range strings.Fields(c.levels) {
			level, _ := strconv.Atoi(name[:1])
			live = append(live, &paimon.Entry{File: paimon.DataFile{Name: name, Level: int32(level), DeleteRows: new(int64(len(name) - 1))}})
		}
		isShown := func(*paimon.Entry) bool { return false }
		if c.afresh {
			isShown = nil
		}
		v := newView(&paimon.Table{Schema: &paimon.Schema{PrimaryKeys: []string{"id"}}, Options: paimon.Options{c.option: "true"}})
		var got []string
		for _, e := range v.choose(live, isShown) {
			got = append(got, e.File.Name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOnlyCastsThatKeepValuesArePromotions(t *testing.T) {
	short := &types.Type{Kind: types.VarChar, Length: 3}
	for _, wider := range [][2]*types.Type{
		{types.TinyIntType, types.IntType}, {types.IntType, types.BigIntType}, {types.FloatType, types.DoubleType},
		{short, types.StringType}, {types.DecimalOf(5, 2), types.DecimalOf(30, 2)}, {types.TimestampOf(3), types.TimestampOf(6)},
		{types.IntType.WithNotNull(true), types.IntType}, {types.ArrayOf(types.IntType), types.ArrayOf(types.BigIntType)},
	} {
		if !promotes(wider[0], wider[1]) || promotes(wider[1], wider[0]) {
			t.Errorf("%s must become %s, and not the reverse", wider[0], wider[1])
		}
	}
	if promotes(types.DecimalOf(5, 2), types.DecimalOf(9, 3)) || promotes(types.IntType, types.DoubleType) {
		t.Error("Iceberg changes neither a scale nor an integer into a float")
	}
}
