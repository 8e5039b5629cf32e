package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Request is one import. Columns are named whatever their case and padding.
type Request struct {
	Sources []string // files, folders, patterns, or "-" for Stdin
	Stdin   io.Reader
	TempDir string            // for what can be read only once
	Format  string            // empty to go by the files
	Hints   map[string]string // of package textfile

	Table           Table
	IfExists        engine.IfExists
	PrimaryKey      []string
	PartitionBy     []string
	Options         map[string]string
	Names, Excluded []string
	Renames, Types  []Assignment
	DryRun          bool

	Say      func(line string) // may quote the user's data
	Progress *Progress
}

// Assignment gives a column a name or a type.
type Assignment struct{ Column, Value string }

// source is the rows of some files of one format.
type source interface {
	// names returns the columns as the files call them.
	names(ctx context.Context) ([]string, error)
	// settle returns the types that the columns are read as. It follows those wanted, which may be nil, where it can.
	settle(wanted []*types.Type) ([]*types.Type, error)
	// read passes the rows to a sink in order, through converters of the plan.
	read(ctx context.Context, p *plan, sink vector.Sink) error
}

type job struct {
	Request
	to     Destination
	inputs *inputs
	source source
	target *target // nil for a table that is to be made
}

// Run imports the rows. If it fails, the destination is as it was.
func Run(ctx context.Context, r Request, to Destination) (err error) {
	defer fault.Recover(&err)
	j := &job{Request: r, to: to}
	exists, err := j.findTarget(ctx)
	if err != nil {
		return err
	}
	if j.inputs, err = findInputs(ctx, &j.Request); err != nil {
		return err
	}
	defer j.inputs.close()
	if j.source, err = j.openSource(); err != nil {
		return err
	}
	p, err := j.plan(ctx)
	if text, ok := j.source.(*textSource); ok && isAmbiguous(err) && text.sampleAll() {
		p, err = j.plan(ctx)
	}
	if err != nil {
		return err
	}
	j.describe(p, exists)
	if j.DryRun {
		rows, err := j.loadWidening(ctx, p, countRows)
		if err == nil {
			j.sayf("Dry run: %s can be read. Nothing was written.", count(rows, "row"))
		}
		return err
	}
	if !exists {
		undo, failure := j.ensureDatabase(ctx)
		if failure != nil {
			return failure
		}
		defer func() {
			if err != nil {
				undo()
			}
		}()
	}
	return j.store(ctx, p)
}

func (j *job) sayf(format string, args ...any) { j.Say(fmt.Sprintf(format, args...)) }

func (j *job) openSource() (source, error) {
	switch format := j.inputs.format; {
	case format == formatCSV || format == formatJSON:
		return &textSource{inputs: j.inputs, hints: j.Hints}, nil
	case len(j.Hints) > 0:
		return nil, fault.Invalidf("the flags that describe text do not apply to %s", j.inputs)
	case format == formatParquet:
		return &parquetSource{inputs: j.inputs}, nil
	}
	return &blobSource{inputs: j.inputs}, nil
}

// store loads the rows, and says what became of them.
func (j *job) store(ctx context.Context, p *plan) error {
	var before int64
	isKeyed := len(p.primaryKey) > 0
	if isKeyed && j.target != nil {
		before, isKeyed = j.countStored(ctx)
	}
	rows, err := j.loadWidening(ctx, p, j.to.Load)
	if err != nil {
		return err
	}
	j.sayf("Imported %s into %s.", count(rows, "row"), j.Table)
	if !isKeyed {
		return nil
	}
	if after, ok := j.countStored(ctx); ok && before+rows > after {
		other, outcome := "an earlier row", "the last row of each key was kept"
		if j.target != nil {
			other, outcome = "an earlier row or with one in the table", "the table merged them by key"
		} else if merging := j.Options["merge-engine"]; merging != "" {
			outcome = "they were merged by " + merging
		}
		j.sayf("%s shared a key with %s: %s, and it has %s.", count(before+rows-after, "row"), other, outcome, count(after, "row"))
	}
	return nil
}

type loader func(context.Context, engine.Load) (int64, error)

func countRows(_ context.Context, l engine.Load) (rows int64, err error) {
	err = l.Rows(func(b *vector.Batch) error { rows += int64(b.Len); return nil })
	return rows, err
}

// loadWidening starts again, once, if text turns out to need other types than its start showed.
func (j *job) loadWidening(ctx context.Context, p *plan, load loader) (int64, error) {
	rows, err := j.load(ctx, p, load)
	text, isText := j.source.(*textSource)
	var late *lateValue
	if !isText || !errors.As(err, &late) || !text.sampleAll() {
		return rows, err
	}
	j.sayf("%v. Inferring again, from every row.", late.cause)
	wider, err := j.plan(ctx)
	if err != nil {
		return 0, err
	}
	j.describeChanges(p, wider)
	return j.load(ctx, wider, load)
}

func (j *job) load(ctx context.Context, p *plan, load loader) (int64, error) {
	l := engine.Load{
		Catalog: j.Table.Catalog, Database: j.Table.Database, Table: j.Table.Name,
		Create: j.target == nil, IfExists: j.IfExists, Fields: p.fields(),
		Rows: func(sink vector.Sink) error { return j.source.read(ctx, p, sink) },
	}
	if l.Create {
		l.Options = j.tableOptions(p)
		if l.IfExists == engine.Append { // a table that has appeared since may have other columns
			l.IfExists = engine.Fail
		}
	}
	if j.inputs.format == formatBlob {
		l.Outside = outside{inputs: j.inputs}
	}
	defer j.Progress.begin("Importing", j.inputs.bytes())()
	return load(ctx, l)
}

func (j *job) tableOptions(p *plan) map[string]string {
	options := map[string]string{}
	maps.Copy(options, j.Options)
	for key, columns := range map[string][]string{"primary-key": p.primaryKey, "partition": p.partitionBy} {
		if len(columns) > 0 {
			options[key] = strings.Join(columns, ",")
		}
	}
	return options
}

// checkDefinition finds what a new table cannot be, before any row is read.
func (j *job) checkDefinition(p *plan) error {
	_, err := paimon.Definition{Fields: p.fields(), Options: j.tableOptions(p)}.Schema()
	return err
}
