package modeltest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/vector"
)

// cut is a query that one engine has cut into parts, and the model's rows for it.
type cut struct {
	text    string
	parts   int
	basis   engine.Basis
	columns []column
	want    []string
}

// Parts are read by the engine that cut them and by one without a cache, at once and
// after more statements. Only then may they be refused.
func TestPartsMakeUpTheWhole(t *testing.T) {
	for i, k := range kinds {
		for seed := *firstSeed; seed < *firstSeed+max(1, *seeds/2); seed++ {
			t.Run(fmt.Sprint(k.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				r := &run{t: t, kind: k, Rand: rand.New(rand.NewPCG(uint64(seed), uint64(100+i)))}
				r.create()
				other := engine.New(engine.Config{Catalog: catalog.NewFilesystem(r.fs, nil), FS: r.fs, Budget: r.budget, Workers: 1})
				defer other.Close()
				var cuts []cut
				for range *steps / 5 {
					r.insertRows()
					r.step()
					where, holds := r.condition()
					kept := without(r.rows, func(x row) bool { return !holds(x) })
					for _, c := range []cut{r.cut("SELECT * FROM t", r.rows), r.cut("SELECT * FROM t WHERE "+where, kept)} {
						if cuts = append(cuts, c); !r.readParts(c, r.server, other) {
							r.fail("%s: refused though nothing has changed", c.text)
						}
					}
				}
				if !slices.ContainsFunc(cuts, func(c cut) bool { return c.parts > 1 }) {
					r.fail("no query was cut")
				}
				for _, c := range cuts {
					r.readParts(c, other, r.server)
				}
			})
		}
	}
}

func planOn(ctx context.Context, e *engine.Engine, text string) (*engine.Query, error) {
	st, err := e.NewSession(auth.Everyone).Prepare(ctx, text)
	if err != nil {
		return nil, err
	}
	return st.Query(ctx, nil)
}

func (r *run) cut(text string, rows []row) cut {
	q, err := planOn(r.t.Context(), r.server, text)
	if err != nil {
		r.fail("%s: %v", text, err)
	}
	defer q.Close()
	c := cut{text: text, parts: q.Parts(2 + r.IntN(6)), want: spell(r.columns, rows)}
	for i, result := range q.Columns() {
		c.columns = append(c.columns, column{field: i, name: result.Name})
	}
	c.basis = q.Basis(c.parts)
	return c
}

// readParts has the engines take turns, and reports whether none refused.
func (r *run) readParts(c cut, engines ...*engine.Engine) bool {
	var mu sync.Mutex
	var rows []row
	for part := range c.parts {
		q, err := planOn(c.basis.Context(r.t.Context()), engines[part%len(engines)], c.text)
		if err != nil {
			return false
		}
		defer q.Close()
		if !bytes.Equal(q.Basis(c.parts).Digest, c.basis.Digest) {
			return false
		}
		err = q.Part(part, c.parts).Run(r.t.Context(), func() vector.Sink {
			return func(b *vector.Batch) error {
				mu.Lock()
				defer mu.Unlock()
				for i := range b.Len {
					rows = append(rows, maps.Collect(slices.All(b.Row(i))))
				}
				return nil
			}
		})
		if err != nil {
			r.fail("%s, part %d of %d: %v", c.text, part, c.parts, err)
		}
	}
	if got := spell(c.columns, rows); !slices.Equal(got, c.want) {
		r.fail("%s in %d parts:\n%q\nwant\n%q", c.text, c.parts, got, c.want)
	}
	return true
}
