package engine

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
)

// checkMayConsume treats a consumer as a change to its table, whose expiry it holds back.
func (s *Session) checkMayConsume(ctx context.Context, node *plan.Follow) error {
	if node.Consumer == "" {
		return nil
	}
	err := s.engine.checkMayWrite()
	if t := node.Source.Table(); err == nil {
		_, err = s.Catalog().Of(t).TableToChange(ctx, t.Database, t.Name)
	}
	if err != nil {
		return fmt.Errorf("following with a consumer: %w", err)
	}
	return nil
}

// acknowledge takes snapshot 0, which is the mark of a table that has no snapshot yet.
func (c *call) acknowledge() error {
	id := argument(c, "snapshot", "a snapshot's id", func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && n >= 0
	})
	if c.err != nil {
		return c.err
	}
	return c.engine.writer.Acknowledge(c.ctx, c.table, c.args["consumer_id"], id)
}

func (c *call) resetConsumer() error {
	var next *int64
	if id := c.positive("next_snapshot_id"); c.err != nil {
		return c.err
	} else if id > 0 {
		next = &id
	}
	return c.engine.writer.ResetConsumer(c.ctx, c.table, c.args["consumer_id"], next)
}

func (c *call) clearConsumers() (int64, error) {
	including, excluding := c.pattern("including_consumers"), c.pattern("excluding_consumers")
	if c.err != nil {
		return 0, c.err
	}
	return c.engine.writer.ClearConsumers(c.ctx, c.table, func(name string) (bool, error) {
		return (including == nil || including.MatchString(name)) && (excluding == nil || !excluding.MatchString(name)), nil
	})
}

// pattern returns a regular expression that must match a whole name, or nil.
func (c *call) pattern(name string) *regexp.Regexp {
	return argument(c, name, "a regular expression", func(text string) (*regexp.Regexp, bool) {
		if _, err := regexp.Compile(text); err != nil || paimon.IsBlank(text) { // a)|(b would compile below
			return nil, err == nil
		}
		whole, err := regexp.Compile(`^(?:` + text + `)$`)
		return whole, err == nil
	})
}
