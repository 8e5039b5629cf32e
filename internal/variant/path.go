package variant

// Field returns the value of a key in an object. It returns nil if there is none,
// or if value is no object.
func Field(value, metadata []byte, key string) ([]byte, error) {
	c, err := containerOf(value, object)
	if err != nil {
		return nil, err
	}
	keys, err := parseDictionary(metadata)
	// Writers disagree on the order of keys outside ASCII, so a binary search could miss one.
	for i := 0; i < c.count && err == nil; i++ {
		var name []byte
		if name, err = keys.key(c.ids.at(i)); err == nil && string(name) == key {
			return firstValue(c.item(i))
		}
	}
	return nil, err
}

// Element returns an element of an array, from 0 or back from -1. It returns nil
// if there is none, or if value is no array.
func Element(value []byte, index int) ([]byte, error) {
	c, err := containerOf(value, array)
	if index < 0 {
		index += c.count
	}
	if err != nil || index < 0 || index >= c.count {
		return nil, err
	}
	return firstValue(c.item(index))
}

// containerOf returns an empty container for a value of another basic type.
func containerOf(value []byte, basic byte) (container, error) {
	if len(value) == 0 {
		return container{}, errMalformed
	}
	if value[0]&3 != basic {
		return container{}, nil
	}
	return parseNested(value)
}
