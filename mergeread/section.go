package mergeread

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// File is a data file, whose keys ascend.
type File struct {
	ID                       int // the caller's number for it
	Name                     string
	Rows                     int64
	MinKey, MaxKey           []types.Value
	MinSequence, MaxSequence int64
	Level                    int32
	HasOneSequence           bool // every row counts as MinSequence, whatever it stores
	IsProbed                 bool // it is only searched for the other files' keys; see Stream
	Side                     Side // for Diff
	IsPartial                bool // for Diff: it is read only for the keys that other files name
	Place                    int  // for Diff: its bucket, where a key may move between several
}

// precedes reports whether all of f's versions are older than those of other.
func (f *File) precedes(other *File) bool {
	return f.MaxSequence <= other.MinSequence && f.MaxSequence < other.MaxSequence
}

// NewestFirst returns the positions of files, by their last sequence numbers.
func NewestFirst(files []File) []int {
	order := make([]int, len(files))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(files[b].MaxSequence, files[a].MaxSequence) })
	return order
}

// An Opener starts to read some columns of a section's file, for at least the rows
// that match p.
type Opener func(file int, columns []types.Field, p *predicate.Predicate) (Reader, error)

// Reader reads a file in blocks of consecutive rows.
type Reader interface {
	// Next moves to the next block, of at most vector.BatchRows rows, and returns
	// the position of its first row. At the end n is 0.
	Next() (first int64, n int)
	// Column returns a column of the block, lent until the next call of Next.
	Column(i int) (*vector.Vector, error)
	// Deleted returns the rows that a deletion vector removes.
	Deleted() *datafile.Mask
	Close()
}

// Section is files that share no key with any other file of their bucket.
type Section struct {
	Files []File
	runs  [][]int // positions in Files; a run's files ascend and do not overlap
}

// Overlaps reports whether a key can be in several of the section's files.
func (s *Section) Overlaps() bool { return len(s.runs) > 1 }

// Runs is the most files that a merge has open at a time.
func (s *Section) Runs() int { return len(s.runs) }

// Sections divides a bucket's files into as many sections, each of as few runs,
// as their key ranges allow. They come in the order of their keys.
func Sections(keyFields []types.Field, files []File) []*Section {
	if len(files) == 0 {
		return nil
	}
	if len(files) == 1 {
		return []*Section{{Files: files, runs: [][]int{{0}}}}
	}
	bounds := vector.NewBatch(keyFields)
	for _, f := range files {
		bounds.AppendValues(f.MinKey...)
		bounds.AppendValues(f.MaxKey...)
	}
	var keys vector.Keys
	keys.Append(bounds.Columns, keyOrders(keyFields))

	var (
		sections []*Section
		section  *Section
		runEnds  [][]byte
		end      []byte
	)
	for _, bound := range keys.Sort() {
		if bound%2 == 1 {
			continue
		}
		first, last := keys.At(int(bound)), keys.At(int(bound)+1)
		if bytes.Compare(first, end) > 0 {
			section, runEnds = &Section{}, nil
			sections = append(sections, section)
		}
		run := slices.IndexFunc(runEnds, func(runEnd []byte) bool { return bytes.Compare(runEnd, first) < 0 })
		if run < 0 {
			run, runEnds, section.runs = len(runEnds), append(runEnds, nil), append(section.runs, nil)
		}
		runEnds[run], section.runs[run] = last, append(section.runs[run], len(section.Files))
		section.Files = append(section.Files, files[bound/2])
		if bytes.Compare(last, end) > 0 {
			end = last
		}
	}
	return sections
}

func keyOrders(keyFields []types.Field) []vector.Order {
	return slices.Repeat([]vector.Order{vector.KeyOrder}, len(keyFields))
}
