package flightsql

import (
	"slices"
	"strings"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
)

// The standard functions that {fn ...} takes. Tools look them up by these names, in upper case.
var (
	numericFunctions = strings.Fields(`ABS ACOS ASIN ATAN ATAN2 CEILING COS COT DEGREES EXP FLOOR LOG LOG10 MOD PI
		POWER RADIANS RAND ROUND SIGN SIN SQRT TAN TRUNCATE`)
	stringFunctions = strings.Fields(`ASCII BIT_LENGTH CHAR CHAR_LENGTH CHARACTER_LENGTH CONCAT LCASE LEFT LENGTH
		LOCATE LTRIM OCTET_LENGTH POSITION REPEAT REPLACE RIGHT RTRIM SPACE SUBSTRING UCASE`)
	datetimeFunctions = strings.Fields(`CURDATE CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURTIME DAYNAME DAYOFMONTH
		DAYOFWEEK DAYOFYEAR EXTRACT HOUR MINUTE MONTH MONTHNAME NOW QUARTER SECOND TIMESTAMPADD TIMESTAMPDIFF WEEK YEAR`)
	systemFunctions = strings.Fields(`CONVERT DATABASE IFNULL`)
)

// conversions lists for each type those that {fn CONVERT} makes of it.
type conversions map[pb.SqlSupportsConvert][]pb.SqlSupportsConvert

func supportedConversions() conversions {
	const (
		date      = pb.SqlSupportsConvert_SQL_CONVERT_DATE
		time      = pb.SqlSupportsConvert_SQL_CONVERT_TIME
		timestamp = pb.SqlSupportsConvert_SQL_CONVERT_TIMESTAMP
	)
	type kinds = []pb.SqlSupportsConvert
	text := kinds{
		pb.SqlSupportsConvert_SQL_CONVERT_CHAR, pb.SqlSupportsConvert_SQL_CONVERT_VARCHAR,
		pb.SqlSupportsConvert_SQL_CONVERT_LONGVARCHAR,
	}
	numbers := kinds{
		pb.SqlSupportsConvert_SQL_CONVERT_BIT, pb.SqlSupportsConvert_SQL_CONVERT_TINYINT,
		pb.SqlSupportsConvert_SQL_CONVERT_SMALLINT, pb.SqlSupportsConvert_SQL_CONVERT_INTEGER,
		pb.SqlSupportsConvert_SQL_CONVERT_BIGINT, pb.SqlSupportsConvert_SQL_CONVERT_REAL,
		pb.SqlSupportsConvert_SQL_CONVERT_FLOAT, pb.SqlSupportsConvert_SQL_CONVERT_DECIMAL,
		pb.SqlSupportsConvert_SQL_CONVERT_NUMERIC,
	}
	bytes := kinds{
		pb.SqlSupportsConvert_SQL_CONVERT_BINARY, pb.SqlSupportsConvert_SQL_CONVERT_VARBINARY,
		pb.SqlSupportsConvert_SQL_CONVERT_LONGVARBINARY,
	}
	all := conversions{}
	for _, rule := range []struct{ from, to kinds }{
		{text, slices.Concat(numbers, bytes, kinds{date, time, timestamp})},
		{numbers, numbers},
		{bytes, bytes},
		{kinds{date}, kinds{date, timestamp}},
		{kinds{time}, kinds{time}},
		{kinds{timestamp}, kinds{date, time, timestamp}},
	} {
		for _, from := range rule.from {
			all[from] = slices.Concat(rule.to, text)
		}
	}
	return all
}
