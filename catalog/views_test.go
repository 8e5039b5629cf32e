package catalog

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

func createView(t *testing.T, c Store, name, query string, replace bool) error {
	view := &paimon.View{Database: DefaultDatabase, Name: name, Query: query}
	return c.CreateView(t.Context(), view, definition("a").Fields, replace)
}

func TestOneOfRacingCreatorsGetsAName(t *testing.T) {
	c, _ := newCatalog(t)
	errs := make([]error, 8)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			if i%2 == 0 {
				errs[i] = createView(t, c, "x", "SELECT 1", false)
			} else {
				errs[i] = c.CreateTable(t.Context(), DefaultDatabase, "X", definition("a"))
			}
		})
	}
	wg.Wait()
	others := slices.DeleteFunc(errs, func(err error) bool { return fault.KindOf(err) == fault.Exists })
	if len(others) != 1 || others[0] != nil {
		t.Errorf("got %v, want one success", others)
	}
}

func TestAnotherEnginesTableHidesAView(t *testing.T) {
	c, _ := newCatalog(t)
	check(t, createView(t, c, "x", "SELECT 1", false))
	if _, err := c.Table(t.Context(), DefaultDatabase, "x"); !errors.Is(err, ErrView) {
		t.Errorf("got %v, want ErrView", err)
	}
	check(t, c.handle(DefaultDatabase, "x").Create(t.Context(), definition("a")))
	objects, err := Objects(t.Context(), c, DefaultDatabase)
	if err != nil || !slices.Equal(objects, []Object{{Name: "x"}}) {
		t.Errorf("got %v, %v, want the table alone", objects, err)
	}
}

func TestBadViewFilesAreRefusedAndCanBeReplaced(t *testing.T) {
	c, fs := newCatalog(t)
	for contents, kind := range map[string]fault.Kind{
		`{"version": 1, "que`:                 fault.Corrupt,
		`{"query": "SELECT 1"}`:               fault.Corrupt,
		`{"version": 2, "query": "SELECT 1"}`: fault.Unsupported,
	} {
		check(t, fs.Publish(t.Context(), viewPath(DefaultDatabase, "v"), []byte(contents)))
		_, err := c.View(t.Context(), DefaultDatabase, "v")
		wantError(t, err, kind, "default.v")
		check(t, createView(t, c, "V", "SELECT 2", true))
		if view, err := c.View(t.Context(), DefaultDatabase, "v"); err != nil || view.Query != "SELECT 2" {
			t.Errorf("got %v, %v after replacing", view, err)
		}
		check(t, c.DropView(t.Context(), DefaultDatabase, "v"))
	}
}
