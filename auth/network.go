package auth

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// HTTPClient returns the client for all outbound requests. Each request, and so
// each redirect, must name an allowed target, and no connection is made to a
// denied address, whatever name resolved to it. It uses no proxy, which would
// hide the address.
func (c *Capabilities) HTTPClient() *http.Client {
	c.clientOnce.Do(func() {
		dialer := &net.Dialer{Timeout: 10 * time.Second, Control: c.checkResolved}
		c.client = &http.Client{Transport: guardedTransport{c, &http.Transport{
			DialContext:           dialer.DialContext,
			ForceAttemptHTTP2:     true,
			MaxIdleConns:          100,
			IdleConnTimeout:       90 * time.Second,
			TLSHandshakeTimeout:   10 * time.Second,
			ResponseHeaderTimeout: time.Minute,
		}}}
	})
	return c.client
}

type guardedTransport struct {
	capabilities *Capabilities
	next         http.RoundTripper
}

func (t guardedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	defaultPort := "80"
	if r.URL.Scheme == "https" {
		defaultPort = "443"
	}
	if err := t.capabilities.Target(r.URL.Hostname(), cmp.Or(r.URL.Port(), defaultPort)); err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // The refusal is the error that matters.
		}
		return nil, err
	}
	return t.next.RoundTrip(r)
}

// Target returns an error if requests to host and port are not allowed.
func (c *Capabilities) Target(host, port string) error {
	return refuseUnless(c.Network.permits(coversTarget(host, port)), "Target", net.JoinHostPort(host, port))
}

func (c *Capabilities) checkResolved(_, address string, _ syscall.RawConn) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	denied := slices.ContainsFunc(c.Network.Deny, coversTarget(host, port))
	// Dialling the unspecified address reaches this machine's loopback.
	if addr, ok := parseAddr(host); ok && addr.IsUnspecified() {
		denied = true
	}
	return refuseUnless(!denied, "Target", address)
}

func coversTarget(host, port string) func(pattern string) bool {
	addr, isAddr := parseAddr(host)
	return func(pattern string) bool {
		if block, err := netip.ParsePrefix(pattern); err == nil {
			return isAddr && block.Contains(addr)
		}
		wantHost, wantPort := splitTarget(pattern)
		if wantPort != "" && strings.TrimLeft(wantPort, "0") != strings.TrimLeft(port, "0") {
			return false
		}
		if wantAddr, ok := parseAddr(wantHost); ok {
			return isAddr && wantAddr == addr
		}
		return strings.EqualFold(strings.TrimSuffix(wantHost, "."), strings.TrimSuffix(host, "."))
	}
}

// CheckNetworkPattern returns an error if pattern could never match a target.
func CheckNetworkPattern(pattern string) error {
	if _, err := netip.ParsePrefix(pattern); err == nil {
		return nil
	}
	host, port := splitTarget(pattern)
	_, isAddr := parseAddr(host)
	_, portErr := strconv.ParseUint(cmp.Or(port, "0"), 10, 16)
	if host == "" || portErr != nil || (!isAddr && strings.ContainsAny(host, "/:*@ ")) {
		return fmt.Errorf("%q is not a host, host:port, address or CIDR block", pattern)
	}
	return nil
}

func splitTarget(pattern string) (host, port string) {
	host, port, err := net.SplitHostPort(pattern)
	if err != nil {
		return strings.Trim(pattern, "[]"), ""
	}
	return host, port
}

func parseAddr(host string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(host)
	return addr.Unmap().WithZone(""), err == nil
}
