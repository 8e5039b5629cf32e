package expr

import "slices"

// family is a section of the function table, and of docs/functions.md.
type family struct {
	title     string
	functions []function
}

var families = []family{
	{"Arithmetic", arithmeticFunctions},
	{"Comparison and logic", total(slices.Concat(comparisonFunctions, logicFunctions))},
	{"Conditionals", total(conditionalFunctions)},
	{"Mathematics", mathFunctions},
	{"Text", slices.Concat(textFunctions, textEditFunctions)},
	{"Regular expressions", regexpFunctions},
	{"Encodings and hashes", encodingFunctions},
	{"Dates and times", slices.Concat(timeFunctions, timeTextFunctions)},
	{"Date parts", datePartFunctions},
	{"The clock", clockFunctions},
	{"Intervals", intervalFunctions()},
	{"Arrays, maps and rows", slices.Concat(nestedFunctions, arrayFunctions, mapFunctions)},
	{"Vector distances", distanceFunctions},
	{"JSON and VARIANT", jsonFunctions},
	{"Blobs", slices.Concat(blobFunctions, blobViewFunctions)},
	{"Blobs from elsewhere", referenceFunctions},
	{"The session", sessionFunctions},
}

// callNames lists the names by which SQL calls f. Operators and the like have none.
func (f *function) callNames() []string {
	return slices.DeleteFunc(append([]string{f.name}, f.aliases...), func(name string) bool {
		return isOperator(name) || slices.Contains([]string{"between", "case", "field", "subscript"}, name)
	})
}
