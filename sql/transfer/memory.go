package transfer

import (
	"context"
	"io"
	"strings"

	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql/syntax"
)

// meter keeps an import inside the memory for requests. It holds the most that
// the import has needed so far, so a stream of like statements asks only once.
type meter struct {
	ctx     context.Context
	r       io.Reader
	pool    *budget.Pool
	account budget.Account

	textBytes  int64 // Read since the last statement ended.
	unitBytes  int64 // The estimate of the unit in hand.
	totalBytes int64 // That of all statements so far.
}

// Read counts the text of a statement as it grows, in a buffer with room to spare.
func (m *meter) Read(p []byte) (int, error) {
	if err := m.hold(m.unitBytes + 2*m.textBytes); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	m.textBytes += int64(n)
	return n, err
}

// admit waits for the memory to parse a statement, which may begin a unit, and to
// keep it beside those that wait to run.
func (m *meter) admit(text string, begins bool) error {
	bytes := syntax.Footprint(text)
	if len(text) > len("INSERT") && strings.EqualFold(text[:len("INSERT")], "INSERT") {
		bytes = max(bytes/3, 2*int64(len(text))) // Its rows become values, not a tree.
	}
	if begins {
		m.unitBytes = 0
	}
	m.textBytes, m.unitBytes, m.totalBytes = 0, m.unitBytes+bytes, m.totalBytes+bytes
	ahead := bytes * min(2+aheadBytes/int64(len(text)), aheadUnits)
	return m.hold(max(m.unitBytes, min(ahead, m.totalBytes, m.pool.Size()/3)))
}

func (m *meter) hold(bytes int64) error {
	if bytes <= m.account.Held() {
		return nil
	}
	return m.account.Await(m.ctx, bytes-m.account.Held())
}
