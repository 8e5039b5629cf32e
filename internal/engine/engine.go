package engine

import (
	"runtime"

	"github.com/flightd/flightd/blob/uploads"
	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/exec"
	"github.com/flightd/flightd/internal/follow"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/write"
)

// Config is what an engine works with.
type Config struct {
	Catalog  catalog.Store // the main one
	Others   []catalog.Store
	FS       storage.FS // of the main catalog, where uploads wait
	Budget   *memory.Budget
	Spill    spill.Dir // for rows beyond the budget
	Workers  int       // per statement; 0 means one per core
	ReadOnly bool
	Activity activity.Config
}

// Engine is what the sessions of a server share.
type Engine struct {
	catalogs  *catalog.Set // reached only through a session's catalog
	runner    exec.Runner
	writer    *write.Writer
	followers *follow.Hub
	readOnly  bool
	activity  *activity.Registry
	uploads   *uploads.Store // may be nil
	blobURL   BlobURL        // may be nil
}

// New returns an engine.
func New(config Config) *Engine {
	if config.Workers <= 0 {
		config.Workers = runtime.GOMAXPROCS(0)
	}
	writer := write.New(config.Budget)
	return &Engine{
		catalogs:  catalog.NewSet(config.Catalog, config.Others...),
		readOnly:  config.ReadOnly,
		activity:  activity.New(config.Activity, config.Budget),
		runner:    exec.Runner{FS: config.FS, Budget: config.Budget, Spill: config.Spill, Workers: config.Workers},
		writer:    writer,
		followers: follow.NewHub(writer, config.Budget),
	}
}
