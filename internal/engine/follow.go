package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// MarkKind is the _ROW_KIND of the row that says that a followed snapshot is complete.
const MarkKind = "COMMIT"

// grantCheck is how often an idle follower's grants are looked at.
const grantCheck = time.Second

// Following is what a front end adds for a result that does not end. Either may be nil.
type Following struct {
	// Flush sends what the sink holds back. It is called after each snapshot.
	Flush func() error
	// Rights returns what the user may do at this moment, or why the login has ended.
	Rights func() (*auth.Principal, error)
}

type followingKey struct{}

// WithFollowing returns the context for running a query that may follow a table.
func WithFollowing(ctx context.Context, s Following) context.Context {
	return context.WithValue(ctx, followingKey{}, s)
}

// Follows reports whether the query's result is a table's changes, which need not end.
func (q *Query) Follows() bool { return q.root.Follow() != nil }

// follow is Run for a plan that never ends, unless by a LIMIT.
func (q *Query) follow(ctx context.Context, node *plan.Follow, newSink func() vector.Sink) error {
	defer q.Close()
	e, request := q.session.engine, q.request
	request.Follows = true
	if err := q.session.checkMayConsume(ctx, node); err != nil {
		q.Close()
		return err
	}
	stream, _ := ctx.Value(followingKey{}).(Following)
	follower := e.followers.Follower(node)
	return follower.Explain(q.session.track(ctx, request, func(ctx context.Context, running *activity.Statement) error {
		ctx, check, stop := q.watchGrants(ctx, node, stream.Rights)
		defer stop()
		out := newSink()
		sink := counting(running, func(b *vector.Batch) error {
			if err := check(); err != nil {
				return err
			}
			return out(b)
		})
		mark := newMark(q.root, node)
		complete := func(snapshotID int64) (err error) {
			if node.Marks {
				err = sink(mark(snapshotID))
			}
			if err == nil && stream.Flush != nil {
				err = stream.Flush()
			}
			return err
		}
		err := follower.Start(ctx, complete)
		defer follower.Stop()
		if q.Close(); err == nil {
			err = e.runner.Follow(ctx, q.root, follower.Feed, sink)
		}
		if lost := check(); err != nil && lost != nil {
			return lost
		}
		return err
	}))
}

// newMark returns a function that makes the result's row for a complete snapshot.
func newMark(root *plan.Output, node *plan.Follow) func(snapshotID int64) *vector.Batch {
	mark := vector.NewBatch(plan.Fields(root.Columns()))
	mark.Len = 1
	for i, column := range mark.Columns {
		switch {
		case slices.Contains(node.KindResults, i):
			column.AppendValue(MarkKind)
		case slices.Contains(node.SnapshotResults, i):
			column.AppendValue(int64(0))
		default:
			column.AppendNulls(1)
		}
	}
	return func(snapshotID int64) *vector.Batch {
		for _, i := range node.SnapshotResults {
			vector.Values[int64](mark.Columns[i])[0] = snapshotID
		}
		return mark
	}
}

// watchGrants returns a check that fails once the user may no longer read what a follower
// reads, and a context that ends soon after.
func (q *Query) watchGrants(ctx context.Context, node *plan.Follow, rights func() (*auth.Principal, error)) (
	_ context.Context, check func() error, stop func(),
) {
	if rights == nil {
		return ctx, func() error { return nil }, func() {}
	}
	check = func() error {
		user, err := rights()
		if err == nil && !q.mayFollow(user, node) {
			err = fault.New(fault.Denied, "the user may no longer read what the statement follows")
		}
		return err
	}
	ctx, stop = context.WithCancel(ctx)
	hangUp := activity.ClientOf(ctx).HangUp
	go func() {
		ticker := time.NewTicker(grantCheck)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			if err := check(); err != nil {
				if stop(); hangUp != nil {
					hangUp(err)
				}
			}
		}
	}()
	return ctx, check, stop
}

func (q *Query) mayFollow(user *auth.Principal, node *plan.Follow) bool {
	if user.Equal(q.session.user) {
		return true
	}
	for _, v := range q.root.Basis.Views {
		if !user.In(v.Catalog).MayRead(v.Database, v.Name) {
			return false
		}
	}
	t := node.Source.Table()
	name, _, _ := strings.Cut(t.Name, "$")
	// Which tables its blobs lead to is known only row by row, and is checked by the first grants.
	return user.In(t.Catalog).MayRead(t.Database, name) && !node.ReadsOtherTables
}
