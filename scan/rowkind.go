package scan

import (
	"math"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// RowKindField is a column of changes, known by its id: '+I', '-U', '+U' or '-D'.
var RowKindField = types.Field{ID: math.MaxInt32 - 4, Name: "rowkind", Type: types.StringType.WithNotNull(true)}

// kindNames has the name of each value of paimon.KindField.
var kindNames = vector.Of(RowKindField.Type, "+I", "-U", "+U", "-D")

// withoutRowKind returns what a request's predicate says of the columns that have statistics.
func (s *Source) withoutRowKind(request Request) *predicate.Predicate {
	if indexOfID(request.Columns, RowKindField.ID) < 0 {
		return request.Predicate
	}
	return request.Predicate.Only(slices.Concat(s.schema.Fields, s.HiddenFields()))
}

// kindSpeller turns values of paimon.KindField into those of RowKindField.
type kindSpeller struct {
	out   *vector.Vector
	codes []int32
}

func (k *kindSpeller) spell(kinds *vector.Vector) (*vector.Vector, error) {
	codes := vector.Resize(&k.codes, kinds.Len)
	for i, kind := range vector.Values[int8](kinds) {
		if codes[i] = int32(kind); kind < 0 || int(kind) >= kindNames.Len {
			return nil, fault.Corruptf("a row has the kind %d", kind)
		}
	}
	if k.out == nil {
		k.out = vector.New(RowKindField.Type)
	}
	k.out.Take(kindNames, codes)
	return k.out, nil
}

type rowKindColumn struct {
	datafile.Column
	kindSpeller
	file *file
}

func (s *segment) rowKindColumn() (datafile.Column, error) {
	if s.isRemoved {
		return newConstant(RowKindField.Type, "-D"), nil
	}
	if s.source.rules == nil {
		return newConstant(RowKindField.Type, kindNames.Value(0)), nil
	}
	stored, err := s.storedColumn(paimon.KindField)
	if err != nil {
		return nil, err
	}
	return &rowKindColumn{Column: stored, file: s.files[0]}, nil
}

func (c *rowKindColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	kinds, err := c.Column.Read(from, n, picks)
	if err != nil {
		return nil, err
	}
	names, err := c.spell(kinds)
	return names, c.file.explain(err)
}
