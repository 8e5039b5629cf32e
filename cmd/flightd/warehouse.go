package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/storage"
)

const (
	defaultWarehouse = "./warehouse"
	defaultCacheSize = 1 << 30
	minMemoryLimit   = 16 << 20
)

// warehouseFlags are the flags of every command that opens a warehouse.
type warehouseFlags struct {
	dir            string
	storageOptions []string
	catalogsPath   string
	catalogs       []namedCatalog // from readCatalogs
	allowed        []string
	blobPaths      []string
	spill          spill.Dir
	memoryLimit    byteSize
	cacheSize      byteSize
	diskCache      diskCacheFlags
	readOnly       bool
}

// register returns the flags' names.
func (f *warehouseFlags) register(cmd *cobra.Command) []string {
	f.memoryLimit = defaultMemoryLimit()
	f.diskCache.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.dir, "warehouse", "", "the `location` of the tables: a directory, s3://bucket/prefix or oss://bucket/prefix (default "+defaultWarehouse+")")
	flags.StringArrayVar(&f.storageOptions, "storage-option", nil,
		"a `key=value` for the object store, such as s3.endpoint=http://localhost:9000; may be repeated")
	flags.StringVar(&f.catalogsPath, "catalogs", "", "a JSON `file` with the Paimon options of further catalogs, by name")
	flags.StringArrayVar(&f.allowed, "allow-path", nil,
		"a `directory` outside the warehouse whose files tables may name; only read; may be repeated")
	flags.StringArrayVar(&f.blobPaths, "blob-path", nil,
		"a `directory` outside the warehouse whose files every user may read through blob descriptors; may be repeated")
	flags.BoolVar(&f.readOnly, "read-only", false, "refuse every write, and change nothing in the warehouse")
	flags.Var(&f.memoryLimit, "memory-limit",
		"memory for statements and the cache together, by default half of the machine's or the cgroup's")
	flags.StringVar(&f.spill.Path, "temp-dir", "",
		"the `directory` for rows that do not fit in memory (default: the system's temporary directory)")
	flags.Var(&f.cacheSize, "cache-size",
		"the cache's share of --memory-limit; 0 turns it off (default 1GiB, or a quarter of the limit if less)")
	return []string{
		"warehouse", "storage-option", "catalogs", "allow-path", "blob-path", "read-only",
		"memory-limit", "temp-dir", "cache-size", "disk-cache", "disk-cache-size",
	}
}

// defaultMemoryLimit asks the system once, though each command registers the flag at every start.
var defaultMemoryLimit = sync.OnceValue(func() byteSize {
	available := uint64(8 << 30) // where the system does not say
	if machine, err := memlimit.FromSystem(); err == nil {
		available = machine
	}
	if group, err := memlimit.FromCgroup(); err == nil {
		available = min(available, group)
	}
	mebibytes := int64(available / 2 >> 20)
	return byteSize{mebibytes << 20, fmt.Sprint(mebibytes, "MiB")}
})

// splitMemory returns the shares of the cache and of statements.
func (f *warehouseFlags) splitMemory() (forCache, forStatements int64, err error) {
	limit := f.memoryLimit.bytes
	forCache = f.cacheSize.bytes
	if f.cacheSize.text == "" {
		forCache = min(defaultCacheSize, limit/4)
	}
	if limit < minMemoryLimit {
		return 0, 0, fmt.Errorf("--memory-limit %s is below the least that works, %dMiB", &f.memoryLimit, minMemoryLimit>>20)
	}
	if forCache >= limit {
		return 0, 0, fmt.Errorf("--cache-size %s leaves nothing of --memory-limit %s, inside which it counts",
			&f.cacheSize, &f.memoryLimit)
	}
	return forCache, limit - forCache, nil
}

// warehouse is an engine, and what it draws on.
type warehouse struct {
	engine  *engine.Engine
	budget  *memory.Budget
	cache   *cache.Cache
	spilled atomic.Int64 // bytes
}

func (f *warehouseFlags) open(limits activity.Config) (*warehouse, error) {
	if f.spill.Path != "" {
		if err := f.spill.Check(); err != nil {
			return nil, err
		}
	}
	forCache, forStatements, err := f.splitMemory()
	if err != nil {
		return nil, err
	}
	if err := f.diskCache.open(); err != nil {
		return nil, err
	}
	files, err := f.openStorage(context.Background())
	if err != nil {
		return nil, err
	}
	fs, err := storage.AllowReading(files, slices.Concat(f.allowed, f.blobPaths))
	if err != nil {
		return nil, err
	}
	blobDirs, err := f.blobDirs(fs)
	if err != nil {
		return nil, err
	}
	w := &warehouse{budget: memory.NewBudget(forStatements), cache: cache.New(forCache)}
	others, err := f.openCatalogs(context.Background(), w.cache)
	if err != nil {
		return nil, err
	}
	paceCollector(f.memoryLimit.bytes, w.cache)
	f.spill.Written = &w.spilled
	w.engine = engine.New(engine.Config{
		Catalog:  catalog.NewFilesystem(fs, w.cache, blobDirs...),
		Others:   others,
		FS:       fs,
		Budget:   w.budget,
		Activity: limits,
		Spill:    f.spill,
		ReadOnly: f.readOnly,
		Workers:  runtime.GOMAXPROCS(0),
	})
	return w, nil
}
