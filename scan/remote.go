package scan

import (
	"context"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/readahead"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
)

// newPool returns the pool for one reading of remote files, or nil if they are local.
func (s *Source) newPool(ctx context.Context) *readahead.Pool {
	if !storage.IsObjectStore(s.table.FS) {
		return nil
	}
	return readahead.NewPool(budgetOf(ctx))
}

func budgetOf(ctx context.Context) *memory.Budget {
	if budget := memory.AccountOf(ctx); budget != nil {
		return budget
	}
	return memory.NewBudget(256 << 20) // for upkeep, of which little runs at once
}

// remoteFile is a data file that is read through a pool.
type remoteFile struct {
	*readahead.File
	source storage.File
	cancel context.CancelFunc
}

func (r *remoteFile) Size() int64 { return r.source.Size() }

func (r *remoteFile) Close() error {
	r.cancel()
	r.File.Close()
	return r.source.Close()
}

func (f *file) openRemote() (storage.File, error) {
	ctx, cancel := context.WithCancel(f.ctx)
	source, _, err := f.table.OpenData(ctx, f.Entry)
	if err != nil {
		cancel()
		return nil, err
	}
	return &remoteFile{f.pool.Open(source, f.File.Size), source, cancel}, nil
}

// want begins to fetch bytes of a remote file. They are kept while it stays in use.
func (f *file) want(spans []datafile.Span) {
	if len(spans) == 0 {
		return
	}
	f.use()
	defer f.release()
	if handle, err := f.open(); err == nil {
		handle.(*remoteFile).Want(spans)
	}
}
