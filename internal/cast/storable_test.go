package cast_test

import (
	"testing"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func TestACharacterSplitOverTwoValuesIsNotText(t *testing.T) {
	assign, err := cast.LookupAssign(types.StringType, types.StringType)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := assign(vector.Of(types.StringType, "a\xc3", "", "\xa9b")); err == nil {
		t.Error("the halves of é are stored")
	}
	if _, err := assign(vector.Of(types.StringType, "aé", nil, "éb", "")); err != nil {
		t.Error(err)
	}
}
