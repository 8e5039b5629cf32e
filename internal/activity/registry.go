package activity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
)

// Config holds a registry's limits, of which 0 means none, and where it reports.
type Config struct {
	MaxRunning        int
	MaxRunningPerUser int // without logins there are no users, and it does not apply
	MaxQueued         int // 0 refuses at once what cannot run
	QueueTime         time.Duration
	MaxStalledPerUser int
	MaxFollowers      int // of which a user who is no admin may have half
	Timeout           time.Duration

	Log     *slog.Logger  // gets a line per statement; may be nil
	Observe func(Outcome) // gets every statement; may be nil
}

// Request describes a statement that wants to run.
type Request struct {
	ID      int64 // of an earlier step of the same statement, or 0
	User    *auth.Principal
	Kind    string // one of a few words, such as "query"
	Text    string
	Redact  func() string // returns Text without its secrets
	Timeout time.Duration // counts if it is below the registry's
	// Urgent is for listing and cancelling statements, which must work when all slots are taken.
	Urgent bool
	// Follows is for a statement that never ends. It takes no slot, and has no timeout.
	Follows bool
	// Step names a step that leads up to the run, and is reported only if it fails.
	Step string
}

// Registry holds the statements that are under way.
type Registry struct {
	config Config
	budget *memory.Budget
	lastID atomic.Int64

	mu       sync.Mutex
	open     map[*Statement]struct{}
	users    map[string]*usage
	running  int
	queue    []*Statement
	watching bool

	refusesFollowers bool
}

// New returns a registry whose statements draw on budget.
func New(config Config, budget *memory.Budget) *Registry {
	return &Registry{config: config, budget: budget, open: map[*Statement]struct{}{}, users: map[string]*usage{}}
}

// Timeout is the longest that any statement may take, or 0.
func (r *Registry) Timeout() time.Duration { return r.config.Timeout }

// Statement is one that is under way.
type Statement struct {
	Request
	Rows atomic.Int64 // returned or written so far

	client  *Client
	memory  *memory.Budget
	started time.Time
	cancel  context.CancelCauseFunc

	// Under Registry.mu.
	usage    *usage
	state    state
	admitted chan struct{} // closed on leaving the queue
	stopped  bool
	patience
}

// Run calls work once the statement is admitted, and returns its error or the reason it was stopped for.
func (r *Registry) Run(ctx context.Context, request Request, work func(context.Context, *Statement) error) (err error) {
	if request.User == nil {
		return fault.New(fault.Denied, "the statement has no user")
	}
	s := r.newStatement(ctx, request)
	if s.memory = s.client.Memory; s.memory == nil {
		s.memory = r.budget.Account()
	}
	ctx, s.cancel = context.WithCancelCause(memory.WithAccount(ctx, s.memory))
	defer s.cancel(nil)
	if limit := lower(r.config.Timeout, request.Timeout); limit > 0 && !s.Follows {
		timer := time.AfterFunc(limit, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			s.stop(reason{context.DeadlineExceeded, fmt.Sprintf("the statement reached its statement-timeout of %s", limit)})
		})
		defer timer.Stop()
	}
	defer func() {
		r.leave(s)
		if why := (reason{}); errors.Is(err, context.Canceled) && errors.As(context.Cause(ctx), &why) {
			err = why
		}
		if err != nil || s.Step == "" {
			r.report(s, err)
		}
	}()
	defer fault.Recover(&err)
	if err := r.admit(ctx, s); err != nil {
		return err
	}
	return work(ctx, s)
}

// Reject reports a statement that failed before it could ask to run.
func (r *Registry) Reject(ctx context.Context, request Request, started time.Time, err error) {
	if request.User != nil {
		s := r.newStatement(ctx, request)
		s.started = started
		r.report(s, err)
	}
}

func (r *Registry) newStatement(ctx context.Context, request Request) *Statement {
	if request.ID == 0 {
		request.ID = r.lastID.Add(1)
	}
	return &Statement{Request: request, client: ClientOf(ctx), started: time.Now()}
}

// lower returns the lower of two limits, of which 0 is none.
func lower(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// reason says why a statement was stopped or refused. It quotes nothing of a user's, so it may be logged.
type reason struct {
	sort error
	text string
}

func (r reason) Error() string { return r.text }
func (r reason) Unwrap() error { return r.sort }

var errLimit = fault.New(fault.Limit, "a limit was reached")

// Overload returns a fault.Limit whose text, which must hold nothing of a user's, is logged too.
func Overload(format string, args ...any) error {
	return reason{errLimit, fmt.Sprintf(format, args...)}
}

// Overdue is Overload for a context.DeadlineExceeded.
func Overdue(format string, args ...any) error {
	return reason{context.DeadlineExceeded, fmt.Sprintf(format, args...)}
}

// stop needs Registry.mu.
func (s *Statement) stop(why error) {
	if s.stopped {
		return
	}
	s.stopped = true
	s.cancel(why)
	if s.client.HangUp != nil {
		s.client.HangUp(why)
	}
}

// ErrStopping is the answer of a server that is shutting down.
var ErrStopping error = reason{text: "the server is shutting down; try again once it is back"}

// CancelAll stops every statement with ErrStopping.
func (r *Registry) CancelAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.open {
		s.stop(ErrStopping)
	}
}

// Cancel stops a statement. Another user's is not found.
func (r *Registry) Cancel(by *auth.Principal, id int64) error {
	if !r.cancel(by, func(s *Statement) bool { return s.ID == id }) {
		return fault.New(fault.NotFound, "no statement with the id %d is running; see sys.queries", id)
	}
	return nil
}

// CancelTickets stops the statements that are fetching one of the tickets, and reports whether there were any.
func (r *Registry) CancelTickets(by *auth.Principal, tickets map[string]bool) bool {
	return r.cancel(by, func(s *Statement) bool { return len(s.client.Ticket) > 0 && tickets[string(s.client.Ticket)] })
}

func (r *Registry) cancel(by *auth.Principal, matches func(*Statement) bool) (found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.open {
		if by.MayOversee(s.User.Name) && matches(s) {
			found = true
			s.stop(reason{context.Canceled, "the statement was cancelled on request"})
		}
	}
	return found
}

// Listed is a statement at one moment.
type Listed struct {
	ID                              int64
	User, Client, Kind, State, Text string
	Started                         time.Time
	Rows, Memory                    int64
}

// List returns the statements that a user may see, by id. Only their own have literals in their text.
func (r *Registry) List(by *auth.Principal) []Listed {
	var list []Listed
	var seen []*Statement
	r.mu.Lock()
	for s := range r.open {
		if by.MayOversee(s.User.Name) {
			seen = append(seen, s)
			list = append(list, Listed{
				ID: s.ID, User: s.User.Name, Client: s.client.Address, Kind: s.Kind, State: s.describeState(), Text: s.Text,
				Started: s.started, Rows: s.Rows.Load(), Memory: s.memory.Charged(),
			})
		}
	}
	r.mu.Unlock()
	for i, s := range seen {
		if !by.Is(s.User.Name) {
			list[i].Text = s.Redact()
		}
	}
	slices.SortFunc(list, func(a, b Listed) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

func (s *Statement) describeState() string {
	switch {
	case s.stopped:
		return "cancelling"
	case s.state == queued:
		return "queued"
	case s.state == waiting, s.state == following && s.wasWaiting:
		return "waiting for client"
	case s.state == following:
		return "following"
	}
	return cmp.Or(s.Step, "running")
}

// Counts are numbers of statements. Those that wait do so for their clients.
type Counts struct{ Running, Queued, Waiting, Following int64 }

// Counts counts the statements that are under way.
func (r *Registry) Counts() (c Counts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, u := range r.users {
		c.Running += int64(u.in[running] + u.in[urgent])
		c.Following += int64(u.in[following])
		c.Queued += int64(u.in[queued])
		c.Waiting += int64(u.in[waiting])
	}
	return c
}
