package rest

import (
	"net/url"
	"strings"
)

// ConfigPath is the first call, and the only one without a prefix.
const ConfigPath = "/v1/config"

// Path returns /v1/prefix/segments…, encoded. An empty prefix is left out.
func Path(prefix string, segments ...string) string {
	path := "/v1"
	if prefix != "" {
		path += "/" + FormEncode(prefix)
	}
	for _, segment := range segments {
		path += "/" + FormEncode(segment)
	}
	return path
}

// Segments splits and decodes an encoded path. It reads Java's spelling and pypaimon's.
func Segments(encoded string) (segments []string, err error) {
	segments = strings.Split(strings.TrimPrefix(encoded, "/"), "/")
	for i := 0; i < len(segments) && err == nil; i++ {
		segments[i], err = url.QueryUnescape(segments[i])
	}
	return segments, err
}

var likeJava = strings.NewReplacer("%2A", "*", "~", "%7E")

// FormEncode encodes text as Java's URLEncoder does.
func FormEncode(text string) string { return likeJava.Replace(url.QueryEscape(text)) }

// percentEncode encodes text as pypaimon does.
func percentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
