package engine_test

import (
	"io"
	"log/slog"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/logging"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/metrics"
	"github.com/flightd/flightd/internal/storage"
)

// BenchmarkTracking times a statement that does next to nothing, with and without its line and counts.
func BenchmarkTracking(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	log, err := logging.New(io.Discard, "text", slog.LevelInfo)
	check(err)
	fs, err := storage.NewLocal(b.TempDir())
	check(err)
	for name, config := range map[string]activity.Config{"silent": {}, "reported": {Log: log.Logger, Observe: metrics.New().Observe}} {
		b.Run(name, func(b *testing.B) {
			e := engine.New(engine.Config{Catalog: catalog.NewFilesystem(fs, nil), FS: fs, Budget: memory.NewBudget(ampleMemory), Activity: config})
			defer e.Close()
			st, err := e.NewSession(auth.Everyone).Prepare(b.Context(), "RESET 'blob-as-descriptor'")
			check(err)
			for b.Loop() {
				_, err := st.Execute(b.Context(), nil)
				check(err)
			}
		})
	}
}
