package access

import (
	"context"
	"hash/maphash"
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

// An address may fail ten times at one account, then once every six seconds.
// Across accounts its failures only slow it down, since many people can share
// an address. Nothing that one address does locks another out.
var (
	perAccount = allowance{rate.Every(6 * time.Second), 10}
	perAddress = allowance{5, 100}
)

const (
	addressPenalty = time.Second
	maxTracked     = 1 << 16
)

var errThrottled = fault.Auth("InvalidAuth", "Too many failed sign-ins; try again in a minute")

type allowance struct {
	refill rate.Limit
	burst  int
}

// throttle slows the guessing of credentials. The zero value is ready.
type throttle struct {
	mu       sync.Mutex // Guards failures.
	failures map[uint64]*rate.Limiter
}

var throttleSeed = maphash.MakeSeed()

// network returns an address without its port. One IPv6 user has a whole /64.
func network(ip value.Value) string {
	text := ip.RawString()
	address, err := netip.ParseAddr(text)
	if withPort, portErr := netip.ParseAddrPort(text); portErr == nil {
		address, err = withPort.Addr(), nil
	}
	if err != nil {
		return text
	}
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// attempt runs check unless the caller has failed too often.
func (t *throttle) attempt(ctx context.Context, ip value.Value, principal string, check func() error) error {
	from := network(ip)
	address, account := maphash.String(throttleSeed, from), maphash.Comparable(throttleSeed, [2]string{from, principal})
	if t.exhausted(account) {
		return errThrottled
	}
	if t.exhausted(address) {
		select {
		case <-time.After(addressPenalty):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := check()
	// Guesses sent all at once pass the first test together.
	if t.exhausted(account) {
		return errThrottled
	}
	if err != nil {
		t.fail(account, perAccount)
		t.fail(address, perAddress)
	}
	return err
}

func (t *throttle) exhausted(key uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	limiter := t.failures[key]
	return limiter != nil && limiter.Tokens() < 1
}

func (t *throttle) fail(key uint64, a allowance) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failures == nil {
		t.failures = map[uint64]*rate.Limiter{}
	}
	if t.failures[key] == nil {
		if len(t.failures) >= maxTracked {
			// Those closest to their limit are the ones worth remembering.
			maps.DeleteFunc(t.failures, func(_ uint64, l *rate.Limiter) bool {
				return l.Tokens() >= float64(l.Burst())/2 || len(t.failures) > maxTracked*3/4
			})
		}
		t.failures[key] = rate.NewLimiter(a.refill, a.burst)
	}
	t.failures[key].Allow()
}
