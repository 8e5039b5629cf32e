// Package metrics holds what Prometheus scrapes. Every label has a few fixed values:
// none is a table's name or a user's.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flightd/flightd/internal/activity"
)

const prefix = "flightd_"

// Metrics are those of one server.
type Metrics struct {
	SentBytes, ReceivedBytes, FailedLogins prometheus.Counter
	Connections                            prometheus.Gauge

	registry         *prometheus.Registry
	statements, rows *prometheus.CounterVec
	durations        *prometheus.HistogramVec
}

// New returns metrics that include the Go runtime's and the process's.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	return &Metrics{
		registry:      registry,
		SentBytes:     add.NewCounter(counter("sent_bytes_total", "Bytes of streamed messages to clients.")),
		ReceivedBytes: add.NewCounter(counter("received_bytes_total", "Bytes of uploaded rows and parameters.")),
		FailedLogins:  add.NewCounter(counter("failed_logins_total", "Calls and requests without a valid login.")),
		Connections:   add.NewGauge(prometheus.GaugeOpts{Name: prefix + "connections", Help: "Open Flight connections."}),
		statements:    add.NewCounterVec(counter("statements_total", "Statements that have ended."), []string{"kind", "status"}),
		rows:          add.NewCounterVec(counter("rows_total", "Rows that statements returned or wrote."), []string{"kind"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "statement_duration_seconds", Help: "How long statements took, with their time in the queue.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
		}, []string{"kind"}),
	}
}

func counter(name, help string) prometheus.CounterOpts {
	return prometheus.CounterOpts{Name: prefix + name, Help: help}
}

// Observe counts a statement.
func (m *Metrics) Observe(o activity.Outcome) {
	m.statements.WithLabelValues(o.Kind, o.Status).Inc()
	m.rows.WithLabelValues(o.Kind).Add(float64(o.Rows))
	m.durations.WithLabelValues(o.Kind).Observe(o.Duration.Seconds())
}

// Gauge adds a value that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() int64) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts(counter(name, help)), func() float64 { return float64(read()) })
}

// Counter is Gauge for a value that only grows.
func (m *Metrics) Counter(name, help string, read func() int64) {
	promauto.With(m.registry).NewCounterFunc(counter(name, help), func() float64 { return float64(read()) })
}

// Handler answers a scrape.
func (m *Metrics) Handler() http.Handler {
	const maxScrapes = 8
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}
