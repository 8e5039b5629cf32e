package plan

import (
	"time"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/scan"
)

// Basis is what a query's rows depend on besides its text, its parameters, its
// session and any listings of metadata.
type Basis struct {
	Began   time.Time
	Sources []*scan.Source // in no order, as are Views
	Views   []*paimon.View
}

// LoneScan returns the scan of a plan that only filters and projects it, or else nil.
func (o *Output) LoneScan() *Scan {
	for node := o.Input; ; node = *node.Inputs()[0] {
		switch node := node.(type) {
		case *Scan:
			return node
		case *Filter, *Project:
		default:
			return nil
		}
	}
}

// WithFiles returns a copy of a plan that has a LoneScan, which reads other files.
func (o *Output) WithFiles(files *scan.Plan) *Output {
	root := *o
	for place := &root.Input; ; place = (*place).Inputs()[0] {
		switch node := (*place).(type) {
		case *Filter:
			*place = new(*node)
		case *Project:
			*place = new(*node)
		case *Scan:
			changed := *node
			changed.Files, *place = files, &changed
			return &root
		}
	}
}
