package paimon

import "encoding/json"

// Prime parses the manifests' schemas and has the JSON library build its decoders,
// which otherwise happens during the first read.
func Prime() {
	_ = json.Unmarshal([]byte("{}"), new(Snapshot))
	_, _ = parseSchema([]byte("{}"))
	listFormat.fields()
	entryFormat.fields()
}
