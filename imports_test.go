package flightd_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/flightd/flightd/"

// layers lists the packages from the top down, as docs/architecture.md draws them.
// A package, with those inside it, may import only packages of later layers.
var layers = [][]string{
	{"cmd/flightd", "internal/dist"},
	{"internal/shell", "internal/importer", "internal/demo"},
	{"flightsql", "catalog/restserver", "internal/console"},
	{"internal/web", "internal/metrics", "internal/logging"},
	{"internal/engine", "internal/arrowconv"},
	{"planner", "internal/exec", "internal/activity", "internal/follow"},
	{"internal/plan", "internal/sql"},
	{"internal/expr", "internal/write"},
	{"scan", "catalog", "internal/systable"},
	{"internal/restclient", "internal/formattable"},
	{"mergeread", "internal/fileindex", "internal/evolve", "internal/iceberg", "blob"},
	{"internal/paimon", "internal/auth", "internal/textfile"},
	{"internal/datafile", "internal/storage", "internal/spill", "internal/cast"},
	{"internal/variant", "internal/rest", "internal/lobby", "internal/seal"},
	{"internal/parallel"},
	{"internal/vector", "internal/predicate", "internal/memory", "internal/cache", "internal/codec", "internal/fair"},
	{"internal/types", "internal/fault", "internal/version"},
}

// onlyFor names the only packages that may import each of some others.
var onlyFor = map[string][]string{
	"google.golang.org/grpc":                      {"cmd/flightd", "internal/shell", "flightsql"},
	"github.com/apache/arrow-go/v18/arrow/flight": {"cmd/flightd", "internal/shell", "flightsql"},
	module + "internal/sql":                       {"cmd/flightd", "internal/shell", "internal/importer", "internal/console", "internal/engine", "planner"},
	"os":                                          {"internal/fair", "cmd/flightd", "internal/dist", "internal/shell", "internal/importer", "internal/storage", "internal/spill", "internal/auth/users", "internal/auth/login", "internal/restclient"},
}

func within(pkg string) func(string) bool {
	return func(parent string) bool { return pkg == parent || strings.HasPrefix(pkg, parent+"/") }
}

// place returns a package's layer, or -1, and the entry that puts it there.
func place(pkg string) (layer int, entry string) {
	for i, names := range layers {
		if at := slices.IndexFunc(names, within(pkg)); at >= 0 {
			return i, names[at]
		}
	}
	return -1, ""
}

func checkImport(t *testing.T, file, imported string) {
	pkg := path.Dir(file)
	for restricted, allowed := range onlyFor {
		if within(imported)(restricted) && !slices.ContainsFunc(allowed, within(pkg)) {
			t.Errorf("%s imports %s, which only %v may", file, imported, allowed)
		}
	}
	if target, ok := strings.CutPrefix(imported, module); ok {
		from, fromEntry := place(pkg)
		if to, toEntry := place(target); from < 0 || to <= from && toEntry != fromEntry {
			t.Errorf("%s imports %s, which is not in a layer below it", file, target)
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(file string, d fs.DirEntry, err error) error {
		switch file = filepath.ToSlash(file); {
		case err != nil:
			return err
		case d.IsDir() && file != "." && (strings.HasPrefix(d.Name(), ".") || strings.HasSuffix(file, "test")):
			return fs.SkipDir // tools, and packages that serve only tests
		case path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			checkImport(t, file, imported)
			checked++
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
