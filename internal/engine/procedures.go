package engine

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/write"
)

// procedures has Spark's order of parameters, and Flink's names for them too.
var procedures = map[string]procedure{
	"compact": {
		"table partitions compact_strategy", 1, "order_strategy order_by where options partition_idle_time buckets",
		(*call).compact,
	},
	"expire_snapshots":    {"table retain_max retain_min older_than max_deletes", 1, "options", (*call).expireSnapshots},
	"expire_changelogs":   {"table retain_max retain_min older_than max_deletes delete_all", 1, "", (*call).expireChangelogs},
	"remove_orphan_files": {"table older_than dry_run parallelism mode", 1, "", (*call).removeOrphans},

	"create_tag":                {"table tag snapshot|snapshot_id time_retained", 2, "", uncounted((*call).createTag)},
	"create_tag_from_timestamp": {"table tag timestamp time_retained", 3, "", uncounted((*call).createTag)},
	"replace_tag":               {"table tag snapshot|snapshot_id time_retained", 2, "", uncounted((*call).replaceTag)},
	"rename_tag":                {"table tag|tagname target_tag|targettagname", 3, "", uncounted((*call).renameTag)},
	"delete_tag":                {"table tag", 2, "", uncounted((*call).deleteTag)},

	"acknowledge":    {"table consumer_id|consumer snapshot|snapshot_id", 3, "", uncounted((*call).acknowledge)},
	"reset_consumer": {"table consumer_id|consumerid next_snapshot_id|nextsnapshotid", 2, "", uncounted((*call).resetConsumer)},
	"clear_consumers": {
		"table including_consumers|includingconsumers excluding_consumers|excludingconsumers", 1, "", (*call).clearConsumers,
	},

	cancelProcedure:   {"id", 1, "", (*call).cancelQuery},
	"discard_uploads": {"", 0, "", (*call).discardUploads},

	"create_branch": {"table branch tag ignoreifexists", 2, "", uncounted((*call).createBranch)},
	"delete_branch": {"table branch", 2, "", uncounted((*call).deleteBranch)},
	"fast_forward":  {"table branch", 2, "", uncounted((*call).fastForward)},

	"rollback":              {"table version snapshot tag", 1, "", uncounted((*call).rollback)},
	"rollback_to":           {"table tag snapshot|snapshot_id", 1, "", uncounted((*call).rollback)},
	"rollback_to_timestamp": {"table timestamp", 2, "", uncounted((*call).rollback)},
}

func uncounted(run func(*call) error) func(*call) (int64, error) {
	return func(c *call) (int64, error) { return 0, run(c) }
}

func (c *call) compact() (int64, error) {
	strategy := strings.ToLower(c.args["compact_strategy"])
	if strategy != "" && strategy != "full" && strategy != "minor" {
		return 0, fault.Invalidf("compact_strategy must be full or minor, not %q", strategy)
	}
	partitions, err := c.partitions()
	if err != nil {
		return 0, err
	}
	return 0, c.engine.writer.Compact(c.ctx, c.table, write.CompactOptions{Partitions: partitions, Full: strategy != "minor"})
}

// partitions returns the test that a list such as 'p=a,q=1;p=b' stands for, or nil.
func (c *call) partitions() (func([]types.Value) bool, error) {
	if c.args["partitions"] == "" {
		return nil, nil //nolint:nilnil // nil is all of them
	}
	var specs []map[string]types.Value
	for text := range strings.SplitSeq(c.args["partitions"], ";") {
		var spec []sql.Argument
		for pair := range strings.SplitSeq(text, ",") {
			column, value, ok := strings.Cut(pair, "=")
			if !ok {
				return nil, fault.Invalidf("partitions must be like 'p=a,q=1;p=b', not %q", c.args["partitions"])
			}
			literal := &sql.Literal{Pos: sql.Pos{Line: 1, Column: 1}, Kind: sql.StringLiteral}
			if literal.Text = strings.Trim(strings.TrimSpace(value), `'"`); literal.Text == c.table.Options.DefaultPartitionName() {
				literal.Kind = sql.NullLiteral
			}
			spec = append(spec, sql.Argument{Name: sql.Ident{Name: strings.TrimSpace(column)}, Value: literal})
		}
		values, err := c.planner().Partition(c.ctx, c.table, spec)
		if err != nil {
			return nil, err
		}
		specs = append(specs, values)
	}
	return func(values []types.Value) bool {
		return slices.ContainsFunc(specs, func(spec map[string]types.Value) bool {
			for i, name := range c.table.Schema.PartitionKeys {
				if wanted, given := spec[name]; given && wanted != values[i] {
					return false
				}
			}
			return true
		})
	}, nil
}

func (c *call) expireOptions() write.ExpireOptions {
	return write.ExpireOptions{
		RetainMax: c.positive("retain_max"), RetainMin: c.positive("retain_min"),
		OlderThan: c.instant("older_than"), MaxDeletes: c.positive("max_deletes"),
	}
}

func (c *call) expireChangelogs() (int64, error) {
	options, all := c.expireOptions(), c.flag("delete_all")
	if c.err != nil {
		return 0, c.err
	}
	expired, err := c.engine.writer.ExpireChangelogs(c.ctx, c.table, options, all)
	return int64(expired), err
}

func (c *call) expireSnapshots() (int64, error) {
	options := c.expireOptions()
	if c.err != nil {
		return 0, c.err
	}
	expired, err := c.engine.writer.Expire(c.ctx, c.table, options)
	return int64(expired), err
}

// removeOrphans takes no notice of parallelism and mode, which say how a cluster shares the work.
func (c *call) removeOrphans() (int64, error) {
	olderThan, dryRun := c.instant("older_than"), c.flag("dry_run")
	if c.err != nil {
		return 0, c.err
	}
	found, err := c.engine.writer.RemoveOrphans(c.ctx, c.table, olderThan, dryRun)
	return int64(found), err
}
