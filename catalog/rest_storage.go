package catalog

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/restclient"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/location"
	"github.com/flightd/flightd/internal/storage/s3"
)

// LocationsOption lists, with commas, where a REST catalog's tables may be reached with
// flightd's own rights: as its user on this machine, or with its own keys.
const LocationsOption = "allowed-locations"

// maxLent bounds the tables whose tokens are kept.
const maxLent = 1024

// places decides how a table's path is reached. The catalog is not trusted with that: flightd's
// own rights serve only in the allowed locations, with no setting of the catalog's. Anywhere
// else only the keys that the catalog lends are used.
type places struct {
	client  *restclient.Client
	options map[string]string // the operator's
	allowed []storage.FS

	mu   sync.Mutex
	lent map[lentKey]storage.FS
}

type lentKey struct {
	name     rest.Identifier
	id, path string
}

func newPlaces(ctx context.Context, options map[string]string, client *restclient.Client) (*places, error) {
	p := &places{client: client, options: options, lent: map[lentKey]storage.FS{}}
	for place := range strings.SplitSeq(options[LocationsOption], ",") {
		if place = strings.TrimSpace(place); place == "" {
			continue
		}
		fs, err := location.Open(ctx, place, location.Config{Options: options})
		if err != nil {
			return nil, fmt.Errorf("option '%s': %w", LocationsOption, err)
		}
		p.allowed = append(p.allowed, fs)
	}
	return p, nil
}

// open returns a table's file system, and its directory there.
func (p *places) open(ctx context.Context, name rest.Identifier, d *rest.Table) (storage.FS, string, error) {
	scheme, inStore, _ := strings.Cut(d.Path, "://")
	if parent, dir := path.Split(path.Clean(inStore)); s3.Serves(scheme) && parent != "" {
		fs, err := p.borrow(ctx, lentKey{name, d.ID, d.Path}, d.IsExternal, scheme+"://"+parent, dir)
		if fs != nil || err != nil {
			return fs, dir, err
		}
	}
	for _, fs := range p.allowed {
		if dir, err := fs.Path(d.Path); err == nil && dir != "." {
			return fs, dir, nil
		}
	}
	return nil, "", fault.New(fault.Denied, "the catalog puts it at %q, which is not below one of the catalog's '%s', "+
		"and lends no keys for it", d.Path, LocationsOption)
}

// borrow opens a table's parent with the catalog's keys, or returns nil if that lends none.
func (p *places) borrow(ctx context.Context, key lentKey, external bool, parent, dir string) (storage.FS, error) {
	p.mu.Lock()
	fs := p.lent[key]
	p.mu.Unlock()
	if fs != nil {
		return fs, nil
	}
	first, err := p.loan(ctx, key.name, external)
	if err != nil || !slices.ContainsFunc(slices.Collect(maps.Keys(first.options)), s3.IsCredential) {
		return nil, err
	}
	var unused atomic.Pointer[loan]
	unused.Store(&first)
	fs, err = location.Open(ctx, parent, location.Config{
		Options: p.settings(first.options), WritableDir: dir,
		Refresh: func(ctx context.Context) (map[string]string, time.Time, error) {
			if l := unused.Swap(nil); l != nil && !l.hasExpired() {
				return l.options, l.expires, nil
			}
			l, err := p.loan(ctx, key.name, external)
			return l.options, l.expires, err
		},
	})
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.lent) == maxLent {
		clear(p.lent)
	}
	p.lent[key] = fs
	return fs, nil
}

// loan is what a catalog gives for a table's storage.
type loan struct {
	options map[string]string
	expires time.Time // zero for never
}

func (l loan) hasExpired() bool { return !l.expires.IsZero() && time.Now().After(l.expires) }

// loan asks for the table's token. Without one, the catalog's configuration may hold keys.
func (p *places) loan(ctx context.Context, name rest.Identifier, external bool) (loan, error) {
	merged, supplied, err := p.client.Options(ctx)
	if enabled, _ := strconv.ParseBool(merged["data-token.enabled"]); err != nil || !enabled || external {
		return loan{options: supplied}, err
	}
	var token rest.Token
	if err := p.client.Get(ctx, &token, tablePath(name, "token")...); err != nil {
		return loan{}, fmt.Errorf("asking for its storage token: %w", err)
	}
	l := loan{options: maps.Clone(supplied)}
	if slices.ContainsFunc(slices.Collect(maps.Keys(token.Token)), s3.IsCredential) {
		maps.DeleteFunc(l.options, func(key, _ string) bool { return s3.IsCredential(key) })
	}
	maps.Copy(l.options, token.Token)
	if token.ExpiresAtMillis > 0 {
		l.expires = time.UnixMilli(token.ExpiresAtMillis)
	}
	if l.hasExpired() {
		return loan{}, fault.New(fault.Denied, "%s gave a storage token that expired at %s; check both clocks",
			p.client, l.expires.UTC().Format(time.RFC3339))
	}
	return l, nil
}

// settings says where the store is: as the operator does, or else the catalog. It holds
// nothing that leads to keys.
func (p *places) settings(lent map[string]string) map[string]string {
	all := maps.Clone(lent)
	maps.Copy(all, p.options)
	maps.DeleteFunc(all, func(key, _ string) bool { return !s3.IsAddress(key) })
	return all
}

// keptFiles is the FS of a table whose catalog alone writes its schemas, snapshots, tags and
// branches. Expiry still removes old snapshots, and writes the hint that says so.
type keptFiles struct {
	storage.FS
	dir string
}

func (k keptFiles) guard(name string, write func() error) error {
	inside, _ := strings.CutPrefix(name, k.dir+"/")
	// Engines write a branch's consumers and changelogs themselves, as they do the table's.
	if parts := strings.Split(inside, "/"); len(parts) == 4 && (parts[2] == "consumer" || parts[2] == "changelog") {
		return write()
	}
	if top, _, _ := strings.Cut(inside, "/"); slices.Contains([]string{"schema", "snapshot", "tag", "branch"}, top) {
		return fault.Unsupportedf("writing %s without the REST catalog that keeps it", inside)
	}
	return write()
}

// Publish implements storage.FS.
func (k keptFiles) Publish(ctx context.Context, name string, data []byte) error {
	return k.guard(name, func() error { return k.FS.Publish(ctx, name, data) })
}

// Overwrite implements storage.FS.
func (k keptFiles) Overwrite(ctx context.Context, name string, data []byte) error {
	return k.guard(name, func() error { return k.FS.Overwrite(ctx, name, data) })
}

// Retract implements storage.FS.
func (k keptFiles) Retract(ctx context.Context, name string) error {
	return k.guard(name, func() error { return k.FS.Retract(ctx, name) })
}
