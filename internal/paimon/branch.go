package paimon

import (
	"cmp"
	"context"
	"log/slog"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// BranchPrefix starts the part of a table's name that names a branch: t$branch_dev.
const BranchPrefix = "branch_"

const mainBranch = "main"

// The system tables that are scans of the table's own rows.
const (
	ReadOptimized = "ro"
	RowTracking   = "row_tracking"
	AuditLog      = "audit_log"
	Binlog        = "binlog"
)

// IsLog reports whether t is $audit_log or $binlog, whose rows have kinds.
func (t *Table) IsLog() bool { return t.System == AuditLog || t.System == Binlog }

// normalBranch returns the value of Table.Branch that a name stands for.
func normalBranch(name string) string {
	if name == mainBranch || IsBlank(name) {
		return ""
	}
	return name
}

// branchDir holds the branch's own schemas, snapshots, tags and consumers.
func (t *Table) branchDir() string {
	if t.Branch == "" {
		return t.Root()
	}
	return path.Join(t.Root(), "branch", "branch-"+t.Branch)
}

// OnBranch returns the table as a branch has it, with that branch's newest schema
// and its options, or fault.NotFound.
func (t *Table) OnBranch(ctx context.Context, name string) (*Table, error) {
	other := *t
	other.Branch = normalBranch(name)
	if checkFileName("branch-"+name) == nil && len("branch-"+name) <= MaxNameLength {
		switch schema, err := other.NewestSchema(ctx); {
		case err == nil:
			return other.withSchema(schema), nil
		case fault.KindOf(err) != fault.NotFound:
			return nil, err
		}
	}
	names, _ := t.branchNames(ctx)
	return nil, t.notFound("branch", name, append(names, mainBranch))
}

// followStoredBranch applies the option 'branch' of the main branch's schema. As in
// Java, the columns and options stay the main branch's.
func (t *Table) followStoredBranch(ctx context.Context) (*Table, error) {
	name := normalBranch(t.Options.value(BranchOption))
	if name == "" {
		return t, nil
	}
	branch, err := t.OnBranch(ctx, name)
	if err != nil {
		return nil, err
	}
	return branch.withSchema(t.Schema), nil
}

// Branch describes a branch other than main.
type Branch struct {
	Name     string
	Modified time.Time // of its directory, which is all that Paimon records
}

// Branches returns the table's branches by name.
func (t *Table) Branches(ctx context.Context) ([]Branch, error) {
	names, err := t.branchNames(ctx)
	if err != nil {
		return nil, t.wrap(err)
	}
	branches, err := readListed(names, func(name string) (Branch, error) {
		modified, err := t.FS.Modified(ctx, t.At(name).branchDir())
		return Branch{name, modified}, err
	})
	return branches, t.wrap(err)
}

// Companion is a second branch that is read with a table. Each partition comes
// from the first of the two that has it.
type Companion struct {
	*Table
	IsPrimary bool // it comes first
}

// Companion returns the branch that 'scan.fallback-branch' or 'scan.primary-branch'
// names, or nil. It carries over a statement's time travel, which took t to at.
func (t *Table) Companion(ctx context.Context, at Version) (*Companion, error) {
	name, isPrimary := t.Options.value("scan.fallback-branch"), false
	if IsBlank(name) {
		name, isPrimary = t.Options.value("scan.primary-branch"), true
	}
	if IsBlank(name) || normalBranch(name) == t.Branch {
		return nil, nil
	}
	other, err := t.OnBranch(ctx, name)
	if fault.KindOf(err) == fault.NotFound { // Java reads on without it
		slog.Warn("reading a table without the branch that its options name", "error", err)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	travel := t.travel
	if at.byID && travel.selector() != "" {
		if travel, err = other.travelToSameTime(ctx, at.Snapshot); err != nil {
			return nil, err
		}
	}
	return &Companion{other.overlay(travel), isPrimary}, nil
}

// travelToSameTime names t's snapshot at the time of another branch's, since ids
// differ between branches. If there was none, Java takes the first.
func (t *Table) travelToSameTime(ctx context.Context, other *Snapshot) (Options, error) {
	ids, err := t.listNumbered(ctx, "snapshot")
	if err != nil || len(ids) == 0 {
		return nil, t.wrap(err)
	}
	s, err := t.snapshotAtTime(ctx, other.TimeMillis)
	if fault.KindOf(err) == fault.NotFound && slices.Min(ids) == 1 {
		s, err = t.Snapshot(ctx, 1)
	}
	if err != nil {
		return nil, err
	}
	return Options{snapshotIDOption: strconv.FormatInt(s.ID, 10)}, nil
}

// namedBranch returns the branch that the table's name gives, if it gives one.
func (t *Table) namedBranch() (string, bool) {
	_, rest, found := strings.Cut(t.Name, "$"+BranchPrefix)
	name, _, _ := strings.Cut(rest, "$")
	return name, found
}

// BranchName is the name of the branch that t reads.
func (t *Table) BranchName() string { return cmp.Or(t.Branch, mainBranch) }
