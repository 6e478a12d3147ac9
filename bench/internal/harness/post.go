package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Post sends body to a route such as /sql, as root, and passes the CBOR reply to
// read as it arrives.
func (v *Varo) Post(ctx context.Context, route string, body io.Reader, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+v.url.Host+route, body)
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Accept": {"application/cbor"}, "Authorization": {"Bearer " + v.rootToken},
		"Surreal-Ns": {v.namespace}, "Surreal-Db": {database},
	}
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	if reply.StatusCode == http.StatusOK {
		return errors.Join(read(reply.Body), reply.Body.Close())
	}
	why, err := io.ReadAll(reply.Body)
	return errors.Join(fmt.Errorf("%s: %s", reply.Status, why), err, reply.Body.Close())
}
