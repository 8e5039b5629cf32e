package uploads

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/seal"
)

// handlePrefix cannot be part of a name in SQL, so the log does not show a handle that lacks its quotes.
const handlePrefix = "upload#"

// handle is what a client's sealed text says. It holds no path: the user decides the directory.
type handle struct {
	id           string
	offset, size int64 // of the payload
}

func purposeFor(user string) string { return "upload of " + user }

func (s *Store) seal(user string, h handle, expires time.Time) string {
	content := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(h.offset)), uint64(h.size))
	return handlePrefix + base64.RawURLEncoding.EncodeToString(s.Key.Seal(purposeFor(user), append(content, h.id...), expires))
}

func (s *Store) unseal(user, text string) (handle, error) {
	encoded, ok := strings.CutPrefix(text, handlePrefix)
	token, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if !ok || err != nil {
		return handle{}, fault.Invalidf("this is not the handle of an upload")
	}
	content, err := s.Key.Open(purposeFor(user), token, s.now())
	if errors.Is(err, seal.ErrExpired) {
		return handle{}, fault.New(fault.NotFound, "the upload has expired (--upload-lifetime); upload it again")
	} else if err != nil {
		return handle{}, fault.New(fault.NotFound,
			"the handle is another user's, was altered, or is from a server with another key (--ticket-key-file)")
	}
	return handle{
		offset: int64(binary.BigEndian.Uint64(content)), size: int64(binary.BigEndian.Uint64(content[8:])), id: string(content[16:]),
	}, nil
}
