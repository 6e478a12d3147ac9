package harness

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
)

// surreal is a server that speaks SurrealDB's protocol. The workloads run in a
// namespace of their own, which is removed afterwards.
type surreal struct {
	name      string
	url       *url.URL
	processID int
	namespace string
	// Tokens spare each connection the hashing of a password.
	rootToken, userToken string
}

const database = "bench"

// OpenSurreal connects to a running server, whose pid may be 0 for unknown.
func OpenSurreal(ctx context.Context, name, address string, pid int) (*surreal, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	login := u.User
	u.User = nil
	s := &surreal{name: name, url: u, processID: pid, namespace: "bench_" + strings.ToLower(rand.Text())}
	c, err := dialSocket(ctx, u.String())
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if login != nil {
		password, _ := login.Password()
		if err := c.call(ctx, &s.rootToken, "signin", map[string]string{"user": login.Username(), "pass": password}); err != nil {
			return nil, err
		}
	}
	_, err = c.Rows(ctx, SurrealQL("DEFINE NAMESPACE %s; USE NS %[1]s; DEFINE DATABASE %s", s.namespace, database))
	return s, err
}

func (s *surreal) Title() string   { return s.name }
func (s *surreal) SpeaksSQL() bool { return false }
func (s *surreal) PID() int        { return s.processID }

func (s *surreal) Connect(ctx context.Context, via Transport) (Client, error) {
	if via == ThroughSDK {
		return dialSDK(ctx, s.url.String(), s.namespace, s.rootToken)
	}
	if via == OverHTTP {
		return dialHTTP(s.url, s.namespace, s.rootToken), nil
	}
	c, err := dialSocket(ctx, s.url.String())
	if err != nil {
		return nil, err
	}
	switch {
	case via == AsRecordUser && s.userToken == "":
		err = c.call(ctx, &s.userToken, "signin", map[string]string{"ns": s.namespace, "db": database, "ac": "account", "name": RecordUser})
	case via == AsRecordUser:
		err = c.call(ctx, nil, "authenticate", s.userToken)
	case s.rootToken != "":
		err = c.call(ctx, nil, "authenticate", s.rootToken)
	}
	if err == nil {
		err = c.call(ctx, nil, "use", s.namespace, database)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (s *surreal) Stop() error {
	c, err := s.Connect(context.Background(), AsRoot)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Send(context.Background(), SurrealQL("REMOVE NAMESPACE %s", s.namespace))
}
