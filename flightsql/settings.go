package flightsql

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc/metadata"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
)

// settings are the state of an engine session: its options and, under
// catalogOption and schemaOption, where it is.
// A call's headers give defaults for that call, and
// what its session has chosen overrides them.
type settings map[string]string

// The session options by which drivers name a catalog and a database.
const (
	catalogOption = "catalog"
	schemaOption  = "schema"
)

var headerSettings = []struct{ header, setting string }{
	{"catalog", catalogOption},
	{"database", schemaOption},
	{"schema", schemaOption},
	{"blob-as-descriptor", "blob-as-descriptor"},
	{engine.EndpointsSetting, engine.EndpointsSetting},
	{engine.CompressionSetting, engine.CompressionSetting},
	{engine.MessageSetting, engine.MessageSetting},
}

func settingsOf(es *engine.Session) settings {
	current := settings{catalogOption: es.Catalog().Name(), schemaOption: es.Database()}
	maps.Copy(current, es.Options())
	return current
}

// callSettings returns the settings that a call runs under.
func callSettings(ctx context.Context) settings {
	wanted := settings{}
	for _, h := range headerSettings {
		if values := metadata.ValueFromIncomingContext(ctx, h.header); len(values) > 0 && values[0] != "" {
			wanted[h.setting] = values[0]
		}
	}
	if session := callerOf(ctx).session; session != nil {
		session.mu.Lock()
		defer session.mu.Unlock()
		maps.Copy(wanted, session.chosen)
	}
	return wanted
}

// newEngineSession refuses a missing database, unless the caller's session was in it before it went.
func (s *service) newEngineSession(ctx context.Context, wanted settings) (*engine.Session, error) {
	session, place := callerOf(ctx).session, [2]string{wanted[catalogOption], wanted[schemaOption]}
	if session == nil || wanted[schemaOption] == "" {
		return s.restore(ctx, wanted, false)
	}
	session.mu.Lock()
	wasThere := session.entered == place || session.chosen[schemaOption] == wanted[schemaOption]
	session.mu.Unlock()
	es, err := s.restore(ctx, wanted, wasThere)
	if err == nil && !wasThere {
		session.mu.Lock()
		defer session.mu.Unlock()
		session.entered = place
	}
	return es, err
}

// restore returns an engine session with the given settings.
func (s *service) restore(ctx context.Context, wanted settings, mayLackDatabase bool) (*engine.Session, error) {
	es := s.plainSession(ctx)
	for _, key := range catalogFirst(wanted) {
		value := wanted[key]
		if key == schemaOption && hasChosen(ctx, key, value) { // so that it can leave a catalog that is down
			es.StayIn(value)
			continue
		}
		err := s.applySetting(ctx, es, key, value)
		switch kind := fault.KindOf(err); {
		case key == schemaOption && mayLackDatabase && (kind == fault.NotFound || kind == fault.Unavailable):
			es.StayIn(value)
		case err != nil:
			return nil, fmt.Errorf("setting %q: %w", key, err)
		}
	}
	return es, nil
}

// hasChosen reports whether the caller's session holds a setting, which was checked when it was made.
func hasChosen(ctx context.Context, key, value string) bool {
	session := callerOf(ctx).session
	if session == nil || value == "" {
		return false
	}
	session.mu.Lock()
	defer session.mu.Unlock()
	return session.chosen[key] == value
}

// catalogFirst returns the keys of settings in an order in which to apply them.
func catalogFirst[V any](all map[string]V) []string {
	keys := slices.Collect(maps.Keys(all))
	if at := slices.Index(keys, catalogOption); at > 0 {
		keys[0], keys[at] = keys[at], keys[0]
	}
	return keys
}

// applySetting takes an empty value as a wish for the default.
func (s *service) applySetting(ctx context.Context, es *engine.Session, key, value string) error {
	switch {
	case key == catalogOption:
		return es.UseCatalog(cmp.Or(value, catalog.Main))
	case key == schemaOption && value == "":
		return es.Use(ctx, catalog.DefaultDatabase)
	case key == schemaOption:
		return es.Use(ctx, value)
	case value == "" && engine.IsSetting(key):
		es.Reset(key)
		return nil
	}
	return es.Set(key, value)
}

// remember keeps for later calls what a call has changed.
func (c *caller) remember(before, after settings) error {
	if maps.Equal(before, after) {
		return nil
	}
	if c.session == nil {
		return fault.Invalidf("USE and SET need a session, and this call brought none: call authenticate_basic_token " +
			"(with any name, if the server has no logins) and send its token with each call, or keep cookies")
	}
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	chosen := settings{}
	for key, value := range c.session.chosen {
		if _, kept := after[key]; kept || before[key] == "" {
			chosen[key] = value
		}
	}
	moved := after[catalogOption] != before[catalogOption] || after[schemaOption] != before[schemaOption]
	for key, value := range after {
		if value != before[key] || moved && (key == catalogOption || key == schemaOption) {
			chosen[key] = value
		}
	}
	c.session.chosen = chosen
	return nil
}

func (s *service) setSessionOptions(
	ctx context.Context, request *flight.SetSessionOptionsRequest,
) (*flight.SetSessionOptionsResult, error) {
	// A driver names the database in a header and the catalog here, so the one is sought in the other.
	wanted := callSettings(ctx)
	name := request.SessionOptions[catalogOption].GetStringValue()
	inCatalog := wanted[catalogOption] == "" && name != "" && slices.Contains(s.plainSession(ctx).Catalog().Names(), name)
	if inCatalog {
		wanted[catalogOption] = name
	}
	es, err := s.newEngineSession(ctx, wanted)
	if err != nil {
		return nil, err
	}
	before := settingsOf(es)
	if inCatalog {
		before[catalogOption] = catalog.Main
	}
	result := &flight.SetSessionOptionsResult{Errors: map[string]*flight.SetSessionOptionsResultError{}}
	for _, key := range catalogFirst(request.SessionOptions) {
		text, ok := optionText(request.SessionOptions[key])
		if ok && s.applySetting(ctx, es, key, text) == nil {
			continue
		}
		result.Errors[key] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidValue}
		if key != catalogOption && key != schemaOption && !engine.IsSetting(key) {
			result.Errors[key].Value = flight.SetSessionOptionsResultErrorInvalidName
		}
	}
	c, after := callerOf(ctx), settingsOf(es)
	if c.session == nil && !maps.Equal(before, after) {
		// In the protocol this action may open a session, so the offered token is taken as kept.
		if err := c.join(c.token); err != nil {
			return nil, err
		}
	}
	return result, c.remember(before, after)
}

func optionText(value *flight.SessionOptionValue) (text string, ok bool) {
	switch v := value.GetOptionValue().(type) {
	case nil:
		return "", true
	case *pb.SessionOptionValue_StringValue:
		return v.StringValue, true
	case *pb.SessionOptionValue_BoolValue:
		return strconv.FormatBool(v.BoolValue), true
	case *pb.SessionOptionValue_Int64Value:
		return strconv.FormatInt(v.Int64Value, 10), true
	}
	return "", false
}

func (s *service) getSessionOptions(
	ctx context.Context, _ *flight.GetSessionOptionsRequest,
) (*flight.GetSessionOptionsResult, error) {
	es, err := s.newEngineSession(ctx, callSettings(ctx))
	if err != nil {
		return nil, err
	}
	current := settingsOf(es)
	options := map[string]*flight.SessionOptionValue{}
	for key, value := range current {
		options[key] = &flight.SessionOptionValue{OptionValue: &pb.SessionOptionValue_StringValue{StringValue: value}}
	}
	return &flight.GetSessionOptionsResult{SessionOptions: options}, nil
}
