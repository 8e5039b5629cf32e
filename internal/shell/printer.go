package shell

import (
	"bufio"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Formats are the names of the forms in which a result can be written.
var Formats = []string{"table", "csv", "json", "parquet"}

// formatNames has DuckDB's and psql's names too.
var formatNames = map[string]string{
	"table": "table", "aligned": "table", "box": "table", "duckbox": "table", "column": "table",
	"csv": "csv", "json": "json", "jsonl": "json", "ndjson": "json", "jsonlines": "json", "parquet": "parquet",
}

func formatNamed(name string) (string, error) {
	if format, ok := formatNames[strings.ToLower(name)]; ok {
		return format, nil
	}
	return "", fault.Invalidf("unknown format %q; use table, csv, json or parquet", name)
}

// formatOfFile returns the format that a file's name implies, or nothing.
func formatOfFile(path string) string {
	return formatNames[strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))]
}

// format spells one result. Write errors may surface only when the printer flushes.
type format interface {
	write(*vector.Batch) error
	release() // writes what it holds back
	end() error
}

// printer is the Result that prints.
type printer struct {
	ctx      context.Context
	out      *bufio.Writer
	name     string // of the format
	style    style
	terminal bool // CSV has no escapes, so it keeps control characters unless this is set
	admit    func() error

	format format // nil until a result begins
	live   bool
	rows   int64 // written, or changed by a statement that has no result
}

func (p *printer) WantsPreviews() bool { return p.name == "table" }

func (p *printer) Updated(rows int64) { p.rows = rows }

func (p *printer) Begin(columns []types.Field, live bool) error {
	if err := p.admit(); err != nil {
		return err
	}
	if p.live = live; live {
		p.style.maxRows = 0
	}
	switch p.name {
	case "table":
		p.format = newTable(p.out, columns, p.style)
	case "csv":
		p.format = newCSV(p.out, columns, p.terminal)
	case "json":
		p.format = &jsonLines{p.out, types.RowOf(columns...)}
	default:
		p.format = newParquet(p.out, columns)
	}
	return nil
}

func (p *printer) Write(b *vector.Batch) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	if err := p.format.write(b); err != nil {
		return err
	}
	if p.rows += int64(b.Len); p.live && b.Len > 0 {
		p.format.release()
	}
	return p.out.Flush()
}

// end finishes a result that is complete.
func (p *printer) end() error {
	if err := p.format.end(); err != nil {
		return err
	}
	return p.out.Flush()
}

// outcome reports a statement that has no result.
func (p *printer) outcome() string {
	if p.rows > 0 {
		return fmt.Sprint("OK, ", count(p.rows, "row"))
	}
	return "OK"
}
