package engine

import (
	"context"
	"sync"
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
)

// timeoutSetting is the session's own limit on a statement's time.
const timeoutSetting = "statement-timeout"

// Activity returns the statements that are under way.
func (e *Engine) Activity() *activity.Registry { return e.activity }

// Commits is the number of snapshots that the engine has published.
func (e *Engine) Commits() int64 { return e.writer.Commits() }

// describeStatement returns what the registry is told of a statement. tree is nil if it did not parse.
func describeStatement(text string, tree sql.Statement, trust sql.Trust) activity.Request {
	return activity.Request{
		Kind: kindOf(tree), Text: text, Urgent: oversees(tree),
		Redact: sync.OnceValue(func() string { return sql.Redact(text, trust) }),
	}
}

func kindOf(tree sql.Statement) string {
	switch tree.(type) {
	case nil:
		return "unknown"
	case *sql.Query, *sql.Explain, *sql.Show, *sql.ShowCreate, *sql.Describe:
		return "query"
	case *sql.Insert:
		return "insert"
	case sql.Modification, *sql.Truncate:
		return "modify"
	case *sql.CallProcedure:
		return "call"
	case *sql.Use, *sql.Set, *sql.Reset:
		return "session"
	}
	return "ddl"
}

// parseAndBind returns the statement that prepare makes of text, and reports one that fails.
func (s *Session) parseAndBind(ctx context.Context, text string, prepare binding) (*Statement, error) {
	started := time.Now()
	tree, params, err := sql.Parse(text)
	if err != nil {
		request := describeStatement(text, nil, sql.Unparsed)
		request.User = s.Principal()
		s.engine.activity.Reject(ctx, request, started, err)
		return nil, err
	}
	return s.bind(ctx, text, tree, params, prepare)
}

func (s *Session) bind(ctx context.Context, text string, tree sql.Statement, params int, prepare binding) (st *Statement, err error) {
	request := describeStatement(text, tree, sql.Parsed)
	unbound := request
	request.Step = "preparing"
	err = s.track(ctx, request, func(ctx context.Context, _ *activity.Statement) (err error) {
		st, err = prepare(ctx, tree, params)
		return err
	})
	if err != nil {
		return nil, err
	}
	if st.request = unbound; !st.isUnbound {
		st.request = describeStatement(text, tree, sql.Bound)
	}
	if st.planned = st.request; st.isUnbound && !st.IsUpdate() {
		st.planned = describeStatement(text, tree, sql.Bound)
	}
	return st, nil
}

type binding func(ctx context.Context, tree sql.Statement, params int) (*Statement, error)

// track runs work as a statement of the session's.
func (s *Session) track(ctx context.Context, request activity.Request, work func(context.Context, *activity.Statement) error) error {
	s.mu.Lock()
	timeout := s.options[timeoutSetting]
	s.mu.Unlock()
	// A timeout too short for any statement must not keep the session from changing it.
	if request.User = s.Principal(); timeout != "" && request.Kind != "session" {
		request.Timeout, _ = paimon.ParseDuration(timeout)
	}
	return s.engine.activity.Run(blob.WithPlaces(ctx, s.engine.catalogs.Places()), request, work)
}

// Await runs receive, which takes the statement's parameters from a client, within a statement's limits.
func (st *Statement) Await(ctx context.Context, receive func() error) error {
	request := st.request
	request.Step = "receiving parameters"
	return st.session.track(ctx, request, func(context.Context, *activity.Statement) error { return receive() })
}

func checkTimeout(value string) error {
	if timeout, _ := paimon.ParseDuration(value); timeout <= 0 {
		return fault.Invalidf("%s must be a duration such as '30 s' or '5 min', not %q", timeoutSetting, value)
	}
	return nil
}

func (e *Engine) checkLowersTimeout(value string) error {
	timeout, _ := paimon.ParseDuration(value)
	if limit := e.activity.Timeout(); limit > 0 && timeout > limit {
		return fault.Invalidf("a session can only lower %s, which is %s on this server", timeoutSetting, limit)
	}
	return nil
}
