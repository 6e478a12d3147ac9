//go:build tikv

package tikv

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tikv/client-go/v2/config"
)

const defaultPort = "2379"

// settings are what a URL says.
type settings struct {
	addresses []string // Of PD.
	name      string
	gc        gcPolicy
	security  config.Security
}

var (
	validName = regexp.MustCompile(`^[\w.-]{1,64}$`)
	validHost = regexp.MustCompile(`^([\w.-]+|\[[[:xdigit:]:.]+\])(:\d{1,5})?$`)
)

// parse reads tikv://HOST[:PORT][,…][?PARAMETERS].
func parse(storeURL string) (settings, error) {
	s := settings{name: "default", gc: gcIfAlone}
	hosts, query, _ := strings.Cut(strings.TrimPrefix(storeURL, "tikv://"), "?")
	for host := range strings.SplitSeq(strings.TrimSuffix(hosts, "/"), ",") {
		if !validHost.MatchString(host) {
			return s, errors.New("the URL needs the addresses of PD and no user or path, as in tikv://pd1:2379,pd2:2379")
		}
		if _, _, err := net.SplitHostPort(host); err != nil {
			host += ":" + defaultPort
		}
		s.addresses = append(s.addresses, host)
	}
	params, err := url.ParseQuery(query)
	if err != nil {
		return s, err
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if err := s.set(name, params[name]); err != nil {
			return s, fmt.Errorf("parameter %q: %w", name, err)
		}
	}
	// The client would fall back to plain text, or to no certificate.
	if params.Has("cert") != params.Has("key") || params.Has("cert") && !params.Has("ca") {
		return s, errors.New(`parameters "cert" and "key" go together, and need "ca"`)
	}
	return s, nil
}

func (s *settings) set(name string, values []string) error {
	value := values[0]
	switch name {
	case "name":
		if s.name = value; !validName.MatchString(value) {
			return errors.New("it must be 1 to 64 letters, digits, dots, dashes or underscores")
		}
	case "gc":
		if s.gc = gcPolicy(value); s.gc != gcIfAlone && s.gc != gcAlways && s.gc != gcNever {
			return fmt.Errorf("%q is not %s, %s or %s", value, gcIfAlone, gcAlways, gcNever)
		}
	case "ca":
		s.security.ClusterSSLCA = value
	case "cert":
		s.security.ClusterSSLCert = value
	case "key":
		s.security.ClusterSSLKey = value
	default:
		return errors.New("a tikv store does not take it")
	}
	if len(values) > 1 || value == "" {
		return errors.New("it needs one value")
	}
	return nil
}
