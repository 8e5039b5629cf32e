package flightsql

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flightd/flightd/internal/engine"
)

func bitmask[T ~int32](bits ...T) (mask int32) {
	for _, bit := range bits {
		mask |= 1 << bit
	}
	return mask
}

var (
	noTransactions = int32(pb.SqlSupportedTransaction_SQL_SUPPORTED_TRANSACTION_NONE)
	noIsolation    = bitmask(pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_NONE)
	entryLevel     = bitmask(pb.SupportedAnsi92SqlGrammarLevel_ANSI92_ENTRY_SQL)
	outerJoins     = bitmask(pb.SqlOuterJoinsSupportLevel_SQL_LIMITED_OUTER_JOINS,
		pb.SqlOuterJoinsSupportLevel_SQL_FULL_OUTER_JOINS)
	subqueries = bitmask(pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_COMPARISONS,
		pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_EXISTS, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_INS,
		pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_QUANTIFIEDS)
	unions          = bitmask(pb.SqlSupportedUnions_SQL_UNION, pb.SqlSupportedUnions_SQL_UNION_ALL)
	forwardOnly     = bitmask(pb.SqlSupportedResultSetType_SQL_RESULT_SET_TYPE_FORWARD_ONLY)
	caseInsensitive = int32(pb.SqlSupportedCaseSensitivity_SQL_CASE_SENSITIVITY_CASE_INSENSITIVE)
	groupBy         = bitmask(pb.SqlSupportedGroupBy_SQL_GROUP_BY_UNRELATED,
		pb.SqlSupportedGroupBy_SQL_GROUP_BY_BEYOND_SELECT)
	readOnly = bitmask(pb.SqlSupportedResultSetConcurrency_SQL_RESULT_SET_CONCURRENCY_READ_ONLY)
)

// sqlInfo describes the server. JDBC fails on a value of another type than it
// expects, and older drivers on a missing one.
func sqlInfo(version string) map[pb.SqlInfo]any {
	info := map[pb.SqlInfo]any{
		pb.SqlInfo_FLIGHT_SQL_SERVER_NAME:           "flightd",
		pb.SqlInfo_FLIGHT_SQL_SERVER_VERSION:        version,
		pb.SqlInfo_FLIGHT_SQL_SERVER_ARROW_VERSION:  arrow.PkgVersion,
		pb.SqlInfo_FLIGHT_SQL_SERVER_SQL:            true,
		pb.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT:      false,
		pb.SqlInfo_FLIGHT_SQL_SERVER_CANCEL:         true,
		pb.SqlInfo_FLIGHT_SQL_SERVER_BULK_INGESTION: true,

		// Despite its name, this is how long a prepared statement may be idle.
		pb.SqlInfo_FLIGHT_SQL_SERVER_STATEMENT_TIMEOUT: int32(sessionIdleTime.Milliseconds()),

		// Each statement is atomic, and there are no transactions beyond that.
		pb.SqlInfo_FLIGHT_SQL_SERVER_TRANSACTION:                   noTransactions,
		pb.SqlInfo_FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED: false,
		pb.SqlInfo_SQL_DEFAULT_TRANSACTION_ISOLATION:               int64(0), // JDBC casts it to Long
		pb.SqlInfo_SQL_TRANSACTIONS_SUPPORTED:                      false,
		pb.SqlInfo_SQL_SUPPORTED_TRANSACTIONS_ISOLATION_LEVELS:     noIsolation,
		pb.SqlInfo_SQL_DATA_DEFINITION_CAUSES_TRANSACTION_COMMIT:   false,
		pb.SqlInfo_SQL_DATA_DEFINITIONS_IN_TRANSACTIONS_IGNORED:    false,
		pb.SqlInfo_SQL_SAVEPOINTS_SUPPORTED:                        false,

		// Names.
		pb.SqlInfo_SQL_IDENTIFIER_CASE:            caseInsensitive,
		pb.SqlInfo_SQL_QUOTED_IDENTIFIER_CASE:     caseInsensitive,
		pb.SqlInfo_SQL_IDENTIFIER_QUOTE_CHAR:      `"`,
		pb.SqlInfo_SQL_SEARCH_STRING_ESCAPE:       `\`,
		pb.SqlInfo_SQL_EXTRA_NAME_CHARACTERS:      "",
		pb.SqlInfo_SQL_SCHEMA_TERM:                "database",
		pb.SqlInfo_SQL_PROCEDURE_TERM:             "procedure",
		pb.SqlInfo_SQL_CATALOG_TERM:               "catalog",
		pb.SqlInfo_SQL_CATALOG_AT_START:           true,
		pb.SqlInfo_SQL_SCHEMAS_SUPPORTED_ACTIONS:  int32(0),
		pb.SqlInfo_SQL_CATALOGS_SUPPORTED_ACTIONS: int32(0),

		// The escapes of JDBC and ODBC.
		pb.SqlInfo_SQL_NUMERIC_FUNCTIONS:  numericFunctions,
		pb.SqlInfo_SQL_STRING_FUNCTIONS:   stringFunctions,
		pb.SqlInfo_SQL_SYSTEM_FUNCTIONS:   systemFunctions,
		pb.SqlInfo_SQL_DATETIME_FUNCTIONS: datetimeFunctions,
		pb.SqlInfo_SQL_SUPPORTS_CONVERT:   supportedConversions(),

		// The language.
		pb.SqlInfo_SQL_DDL_CATALOG:                                  false,
		pb.SqlInfo_SQL_DDL_SCHEMA:                                   true,
		pb.SqlInfo_SQL_DDL_TABLE:                                    true,
		pb.SqlInfo_SQL_ALL_TABLES_ARE_SELECTABLE:                    true,
		pb.SqlInfo_SQL_NULL_ORDERING:                                int32(pb.SqlNullOrdering_SQL_NULLS_SORTED_AT_END),
		pb.SqlInfo_SQL_KEYWORDS:                                     engine.Keywords(),
		pb.SqlInfo_SQL_SUPPORTS_COLUMN_ALIASING:                     true,
		pb.SqlInfo_SQL_NULL_PLUS_NULL_IS_NULL:                       true,
		pb.SqlInfo_SQL_SUPPORTS_TABLE_CORRELATION_NAMES:             true,
		pb.SqlInfo_SQL_SUPPORTS_DIFFERENT_TABLE_CORRELATION_NAMES:   false,
		pb.SqlInfo_SQL_SUPPORTS_EXPRESSIONS_IN_ORDER_BY:             true,
		pb.SqlInfo_SQL_SUPPORTS_ORDER_BY_UNRELATED:                  true,
		pb.SqlInfo_SQL_SUPPORTED_GROUP_BY:                           groupBy,
		pb.SqlInfo_SQL_SUPPORTS_LIKE_ESCAPE_CLAUSE:                  true,
		pb.SqlInfo_SQL_SUPPORTS_NON_NULLABLE_COLUMNS:                true,
		pb.SqlInfo_SQL_SUPPORTED_GRAMMAR:                            bitmask(pb.SupportedSqlGrammar_SQL_MINIMUM_GRAMMAR),
		pb.SqlInfo_SQL_ANSI92_SUPPORTED_LEVEL:                       entryLevel,
		pb.SqlInfo_SQL_SUPPORTS_INTEGRITY_ENHANCEMENT_FACILITY:      false,
		pb.SqlInfo_SQL_OUTER_JOINS_SUPPORT_LEVEL:                    outerJoins,
		pb.SqlInfo_SQL_SUPPORTED_POSITIONED_COMMANDS:                int32(0),
		pb.SqlInfo_SQL_SELECT_FOR_UPDATE_SUPPORTED:                  false,
		pb.SqlInfo_SQL_STORED_PROCEDURES_SUPPORTED:                  false,
		pb.SqlInfo_SQL_SUPPORTED_SUBQUERIES:                         subqueries,
		pb.SqlInfo_SQL_CORRELATED_SUBQUERIES_SUPPORTED:              true,
		pb.SqlInfo_SQL_SUPPORTED_UNIONS:                             unions,
		pb.SqlInfo_SQL_MAX_ROW_SIZE_INCLUDES_BLOBS:                  true,
		pb.SqlInfo_SQL_BATCH_UPDATES_SUPPORTED:                      true,
		pb.SqlInfo_SQL_NAMED_PARAMETERS_SUPPORTED:                   false,
		pb.SqlInfo_SQL_LOCATORS_UPDATE_COPY:                         false,
		pb.SqlInfo_SQL_STORED_FUNCTIONS_USING_CALL_SYNTAX_SUPPORTED: false,

		// Result sets go forward and are read-only.
		pb.SqlInfo_SQL_SUPPORTED_RESULT_SET_TYPES:                                forwardOnly,
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_UNSPECIFIED:        int32(0),
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_FORWARD_ONLY:       readOnly,
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_SENSITIVE:   int32(0),
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_INSENSITIVE: int32(0),
	}
	for key := pb.SqlInfo_SQL_MAX_BINARY_LITERAL_LENGTH; key <= pb.SqlInfo_SQL_MAX_USERNAME_LENGTH; key++ {
		if _, stated := info[key]; !stated {
			info[key] = int64(0) // no limit of its own
		}
	}
	return info
}

// sendSQLInfo sends the keys asked for, or all if none is, and skips unknown
// ones. It uses Arrow's own writer, since vectors have no union.
func (s *service) sendSQLInfo(asked []uint32, stream flight.FlightService_DoGetServer) error {
	builder := array.NewRecordBuilder(arrowmemory.DefaultAllocator, schema_ref.SqlInfo)
	defer builder.Release()
	info := sqlInfo(s.Version)
	info[pb.SqlInfo_FLIGHT_SQL_SERVER_READ_ONLY] = s.Engine.ReadOnly()
	for _, key := range slices.Sorted(maps.Keys(info)) {
		if len(asked) == 0 || slices.Contains(asked, uint32(key)) {
			builder.Field(0).(*array.Uint32Builder).Append(uint32(key))
			appendInfoValue(builder.Field(1).(*array.DenseUnionBuilder), info[key])
		}
	}
	record := builder.NewRecordBatch()
	defer record.Release()
	writer := flight.NewRecordWriter(stream, ipc.WithSchema(schema_ref.SqlInfo))
	if record.NumRows() > 0 {
		if err := writer.Write(record); err != nil {
			return err
		}
	}
	return writer.Close()
}

func appendInfoValue(union *array.DenseUnionBuilder, value any) {
	member := func(code int) array.Builder {
		union.Append(arrow.UnionTypeCode(code))
		return union.Child(code)
	}
	switch v := value.(type) {
	case string:
		member(0).(*array.StringBuilder).Append(v)
	case bool:
		member(1).(*array.BooleanBuilder).Append(v)
	case int64:
		member(2).(*array.Int64Builder).Append(v)
	case int32:
		member(3).(*array.Int32Builder).Append(v)
	case []string:
		list := member(4).(*array.ListBuilder)
		list.Append(true)
		list.ValueBuilder().(*array.StringBuilder).AppendValues(v, nil)
	case conversions:
		entries := member(5).(*array.MapBuilder)
		entries.Append(true)
		targets := entries.ItemBuilder().(*array.ListBuilder)
		for _, from := range slices.Sorted(maps.Keys(v)) {
			entries.KeyBuilder().(*array.Int32Builder).Append(int32(from))
			targets.Append(true)
			for _, to := range v[from] {
				targets.ValueBuilder().(*array.Int32Builder).Append(int32(to))
			}
		}
	}
}
