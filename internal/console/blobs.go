package console

import (
	"encoding/base64"
	"net/http"
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/web"
)

const linkPurpose = "console blob"

var errBadLink = fault.New(fault.NotFound, "the blob's link was altered or has expired; run the query again")

// linker returns a blob's address, relative to the page.
type linker func(blob.Descriptor) string

func (c *console) linker(id sessionID) linker {
	return func(d blob.Descriptor) string {
		return "console/blob/" + base64.RawURLEncoding.EncodeToString(c.key.Seal(linkPurpose, d.Append(id[:]), time.Now().Add(sessionLifetime)))
	}
}

// sendBlob needs the session that got the link, its cookie, and its user's grant.
func (c *console) sendBlob(w http.ResponseWriter, r *http.Request) {
	who, d, err := c.openLink(r)
	if err != nil {
		web.Fail(w, err)
		return
	}
	c.Delivery.SendBlob(w, r, c.Engine.NewSession(who.user), d)
}

func (c *console) openLink(r *http.Request) (who caller, d blob.Descriptor, err error) {
	content, err := base64.RawURLEncoding.Strict().DecodeString(r.PathValue("link"))
	if err == nil {
		content, err = c.key.Open(linkPurpose, content, time.Now())
	}
	if err != nil {
		return who, d, errBadLink
	}
	if d, err = blob.ParseDescriptor(content[copy(who.session[:], content):]); err == nil {
		who.user, err = c.rights(r, who.session)
	}
	return who, d, err
}
