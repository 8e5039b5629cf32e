package modeltest

import (
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
)

func TestABranchHasItsOwnConsumersAndChangelogsThroughREST(t *testing.T) {
	r := &run{t: t, kind: kind{options: "'changelog.time-retained' = '1 d'"}, Rand: rand.New(rand.NewPCG(0, 0))}
	r.throughREST(func(*http.Request) mishap { return none })
	r.create()
	r.execute("CALL sys.create_branch('t', 'dev')")
	for range 3 {
		r.execute(`INSERT INTO "t$branch_dev" (id) VALUES (1)`)
	}
	r.mustQuery("SELECT id FROM paimon_follow('t$branch_dev', consumer => 'job') LIMIT 1")
	r.execute("CALL sys.acknowledge('t$branch_dev', 'job', 3)")
	if n, err := r.try("CALL sys.expire_snapshots('t$branch_dev', 1)"); n != 2 || err != nil {
		t.Errorf("%d snapshots expired: %v", n, err)
	}
	if rows := r.mustQuery("SELECT id FROM paimon_follow('t$branch_dev', 0) LIMIT 3"); len(rows) != 3 {
		t.Errorf("the changelogs gave %v", rows)
	}
	if own, main := r.mustQuery(`SELECT * FROM "t$branch_dev$consumers"`), r.mustQuery(`SELECT * FROM "t$consumers"`); len(own) != 1 || len(main) != 0 {
		t.Errorf("the branch has the consumers %v, and main %v", own, main)
	}
}

func TestAConsumerNeedsTheGrantToWrite(t *testing.T) {
	r := &run{t: t, Rand: rand.New(rand.NewPCG(0, 0))}
	r.create()
	r.execute("INSERT INTO t (id) VALUES (1)")
	r.execute("CREATE VIEW v AS SELECT * FROM paimon_follow('t', consumer => 'job')")
	r.session = r.server.NewSession(&auth.Principal{Name: "ada", Grants: []auth.Grant{{Database: "default"}}})
	r.mustQuery("SELECT id FROM paimon_follow('t') LIMIT 1")
	for _, from := range []string{"paimon_follow('t', consumer => 'job')", "v"} {
		if _, _, err := r.query("SELECT id FROM " + from + " LIMIT 1"); fault.KindOf(err) != fault.Denied {
			t.Errorf("%s: %v", from, err)
		}
	}
	if stored := r.mustQuery(`SELECT * FROM "t$consumers"`); len(stored) > 0 {
		t.Errorf("the consumers are %v", stored)
	}
}
