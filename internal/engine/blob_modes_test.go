package engine_test

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
)

func TestPointersNeedTheReadersGrant(t *testing.T) {
	c := newClient(t)
	c.mustAnswer("CREATE TABLE secret (id INT, image BLOB)", "INSERT INTO secret VALUES (1, 'classified')",
		"CREATE TABLE links (id INT, d BLOB, v BLOB) WITH ('blob-descriptor-field' = 'd', 'blob-view-field' = 'v')",
		"INSERT INTO links SELECT id, image, blob_view('secret', 'image', _ROW_ID) FROM secret")
	writer, reader := c.as("write:default.links"), c.as("read:default.links read:default.secret")
	for _, text := range []string{
		"SELECT d FROM links", "SELECT v FROM links", "SELECT octet_length(d) FROM links", "SELECT [v] FROM links",
		"SELECT blob_descriptor(v) FROM links", "SELECT blob_view('secret', 'image', 0)",
	} {
		if answer, err := writer.answer(text); fault.KindOf(err) != fault.NotFound {
			t.Errorf("%s: got %q, %v", text, answer, err)
		}
		if _, err := reader.answer(text); err != nil {
			t.Errorf("%s, with the grant: %v", text, err)
		}
	}
	for _, text := range []string{
		"INSERT INTO links (d) SELECT blob_descriptor(d) FROM links", "INSERT INTO links (v) SELECT v FROM links",
		"UPDATE links SET d = blob_descriptor(d)",
	} {
		if _, err := writer.answer(text); fault.KindOf(err) != fault.NotFound {
			t.Errorf("%s: got %v", text, err)
		}
	}
	writer.mustAnswer("UPDATE links SET id = 2", "SELECT d FROM links /*+ OPTIONS('blob-as-descriptor' = 'true') */")
	if answer, err := reader.answer("SELECT d, v FROM links"); err != nil || strings.Count(answer, "classified") != 2 {
		t.Errorf("got %q, %v", answer, err)
	}
}
