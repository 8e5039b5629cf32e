package main

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/metrics"
	"github.com/flightd/flightd/internal/seal"
	"github.com/flightd/flightd/internal/web"
)

type blobURLFlags struct {
	base     string
	lifetime time.Duration
}

// register returns the flags' names.
func (f *blobURLFlags) register(cmd *cobra.Command) []string {
	cmd.Flags().StringVar(&f.base, "http-url", "", "the `URL` by which clients reach --http, for blob_url (default: its address)")
	cmd.Flags().DurationVar(&f.lifetime, "blob-url-lifetime", time.Hour, "the `time` that a URL from blob_url lasts")
	return []string{"http-url", "blob-url-lifetime"}
}

// blobURLs returns nil if there is no listener, or no address by which clients reach it.
// It adds the host of --http-url to those that the listener answers to.
func (f *serveFlags) blobURLs(listener net.Listener, secure security, key *seal.Key, m *metrics.Metrics) (*web.BlobURLs, error) {
	base := strings.TrimRight(f.urls.base, "/")
	switch {
	case f.urls.lifetime <= 0:
		return nil, fmt.Errorf("--blob-url-lifetime must be above zero, such as 30m, not %s", f.urls.lifetime)
	case f.urls.base != "":
		u, err := url.Parse(base)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(base, "?#") {
			return nil, errors.New("--http-url must look like https://HOST[:PORT][/PATH], with no login, query or fragment")
		}
		if listener == nil {
			return nil, errors.New("--http-url needs --http")
		}
		f.operation.hosts = append(f.operation.hosts, u.Hostname())
	case listener == nil || listener.Addr().(*net.TCPAddr).IP.IsUnspecified():
		return nil, nil //nolint:nilnil // blob_url then says what it needs
	default:
		base = secure.webScheme() + "://" + listener.Addr().String()
	}
	urls := &web.BlobURLs{Key: key, Base: base, Lifetime: f.urls.lifetime, StallTime: f.operation.server.StallTime, Sent: m.SentBytes.Add}
	if secure.logins != nil {
		urls.User = secure.logins.Rights
	}
	return urls, nil
}
