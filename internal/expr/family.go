package expr

import "slices"

// Category is one of JDBC's lists of functions.
type Category uint8

// The categories. What is not about numbers, text or time is a system function.
const (
	SystemFunctions Category = iota
	NumericFunctions
	StringFunctions
	DatetimeFunctions
)

// family is a section of the function table, and of docs/functions.md.
type family struct {
	title     string
	category  Category
	functions []function
}

var families = []family{
	{"Arithmetic", NumericFunctions, arithmeticFunctions},
	{"Comparison and logic", SystemFunctions, total(slices.Concat(comparisonFunctions, logicFunctions))},
	{"Conditionals", SystemFunctions, total(conditionalFunctions)},
	{"Mathematics", NumericFunctions, mathFunctions},
	{"Text", StringFunctions, slices.Concat(textFunctions, textEditFunctions)},
	{"Regular expressions", StringFunctions, regexpFunctions},
	{"Encodings and hashes", StringFunctions, encodingFunctions},
	{"Dates and times", DatetimeFunctions, slices.Concat(timeFunctions, timeTextFunctions)},
	{"Date parts", DatetimeFunctions, datePartFunctions},
	{"The clock", DatetimeFunctions, clockFunctions},
	{"Intervals", DatetimeFunctions, intervalFunctions()},
	{"Arrays, maps and rows", SystemFunctions, slices.Concat(nestedFunctions, arrayFunctions, mapFunctions)},
	{"Vector distances", NumericFunctions, distanceFunctions},
	{"JSON and VARIANT", StringFunctions, jsonFunctions},
	{"Blobs", SystemFunctions, blobFunctions},
	{"The session", SystemFunctions, sessionFunctions},
}

// callNames lists the names by which SQL calls f. Operators and the like have none.
func (f *function) callNames() []string {
	return slices.DeleteFunc(append([]string{f.name}, f.aliases...), func(name string) bool {
		return isOperator(name) || slices.Contains([]string{"between", "case", "field", "subscript"}, name)
	})
}

// FunctionNames lists the scalar functions of a category, in order.
func FunctionNames(category Category) (names []string) {
	for _, family := range families {
		for _, f := range family.functions {
			if family.category == category {
				names = append(names, f.callNames()...)
			}
		}
	}
	slices.Sort(names)
	return names
}
