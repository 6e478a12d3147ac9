package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/varodb/varo/bench/internal/harness"
)

const (
	insertBytes = 512 << 10
	teams       = 10_000
)

// work is the state that the steps share.
type work struct {
	*options
	varo *harness.Varo
	rows int // They have the ids from 0 up.
}

// steps run in this order, and each says what it did.
var steps = []struct {
	name string
	run  func(*work, context.Context) (string, error)
}{
	{"Import", (*work).load},
	{"Build an index", (*work).index},
	{"Sort all rows, and send them", (*work).sort},
	{"Group by a unique field", (*work).group},
	{"Define a view", (*work).view},
	{"Mixed load", (*work).mixedLoad},
	{"Overload", (*work).overload},
	{"Update all rows, and send them", (*work).update},
	{"Delete all rows", (*work).delete},
}

func (w *work) load(ctx context.Context) (string, error) {
	file, into := io.Pipe()
	written := make(chan int, 1)
	go func() {
		rows, err := writeRows(into, w.dataMB*1e6, w.textBytes)
		written <- rows
		into.CloseWithError(err)
	}()
	err := w.varo.Post(ctx, "/import", file, func(reply io.Reader) error {
		var failures []struct{ Result any }
		if err := cbor.NewDecoder(reply).Decode(&failures); err != nil || len(failures) == 0 {
			return err
		}
		return fmt.Errorf("%v", failures[0].Result)
	})
	file.CloseWithError(err)
	if w.rows = <-written; err != nil {
		return "", err
	}
	return fmt.Sprint(w.rows, " rows"), w.expect(ctx, w.rows, "SELECT count() AS n FROM item GROUP ALL")
}

func writeRows(to io.Writer, size, textBytes int) (rows int, err error) {
	random := rand.New(rand.NewPCG(1, 2))
	prose := harness.NewProse(random)(1 << 20)
	statement := []byte("OPTION IMPORT;\n")
	for ; size > 0 && err == nil; statement = statement[:0] {
		statement = append(statement, "INSERT ["...)
		for len(statement) < insertBytes {
			statement = fmt.Appendf(statement, "{ id: item:%d, email: 'u%016x@example.com', team: %d, score: %d, visits: 0, text: '%s' },",
				rows, random.Uint64(), random.IntN(teams), random.IntN(1e9), prose[random.IntN(len(prose)-textBytes):][:textBytes])
			rows++
		}
		statement = append(statement, "];\n"...)
		_, err = to.Write(statement)
		size -= len(statement)
	}
	return rows, err
}

// expect runs statements, the last of which must give one row whose n is want.
func (w *work) expect(ctx context.Context, want int, statements string) error {
	c, err := w.varo.Connect(ctx, harness.AsRoot)
	if err != nil {
		return err
	}
	defer c.Close()
	rows, err := c.Rows(ctx, harness.Request{Text: statements})
	if err == nil && (len(rows) != 1 || rows[0].Int("n") != want) {
		err = fmt.Errorf("%s gave %v, not %d", statements, rows, want)
	}
	return err
}

func (w *work) index(ctx context.Context) (string, error) {
	return "1 index", w.expect(ctx, w.rows, "DEFINE INDEX by_score ON item FIELDS score; SELECT count() AS n FROM item WITH INDEX by_score WHERE score >= 0 GROUP ALL")
}

func (w *work) group(ctx context.Context) (string, error) {
	return fmt.Sprint(w.rows, " groups"), w.expect(ctx, w.rows, "SELECT count() AS n FROM (SELECT email, math::sum(score) FROM item GROUP BY email) GROUP ALL")
}

const countByView = "SELECT math::sum(size) AS n FROM team GROUP ALL"

func (w *work) view(ctx context.Context) (string, error) {
	return fmt.Sprint(teams, " groups"), w.expect(ctx, w.rows,
		"DEFINE TABLE team AS SELECT team, count() AS size, math::sum(visits) AS visits FROM item GROUP BY team;"+countByView)
}

func (w *work) delete(ctx context.Context) (string, error) {
	return fmt.Sprint(w.rows, " rows"), w.expect(ctx, 0, "DELETE item; SELECT count() AS n FROM item, team GROUP ALL")
}

// item is what the steps check of a row.
type item struct {
	Email  string `cbor:"email"`
	Visits int    `cbor:"visits"`
}

func (w *work) sort(ctx context.Context) (string, error) {
	var last string
	return w.eachRow(ctx, "SELECT * FROM item ORDER BY email", func(row item) bool {
		ascends := row.Email > last
		last = row.Email
		return ascends
	})
}

func (w *work) update(ctx context.Context) (string, error) {
	visits := 0
	done, err := w.eachRow(ctx, "UPDATE item SET visits += 1", func(row item) bool {
		visits += row.Visits
		return row.Visits > 0
	})
	if err != nil {
		return "", err
	}
	return done, w.expect(ctx, visits, "SELECT math::sum(visits) AS n FROM team GROUP ALL")
}

// eachRow runs a statement that gives every row, and checks each as it arrives.
func (w *work) eachRow(ctx context.Context, statement string, right func(item) bool) (string, error) {
	// [{ result: [ and a count of four bytes.
	head := binary.BigEndian.AppendUint32([]byte("\x81\xA4\x66result\x9A"), uint32(w.rows))
	return fmt.Sprint(w.rows, " rows"), w.varo.Post(ctx, "/sql", strings.NewReader(statement), func(reply io.Reader) error {
		in := bufio.NewReaderSize(reply, 1<<16)
		if start, _ := in.Peek(300); !bytes.HasPrefix(start, head) {
			return fmt.Errorf("the reply does not hold %d rows: %q", w.rows, start)
		}
		_, err := in.Discard(len(head))
		decoder := cbor.NewDecoder(in)
		for i := 0; i < w.rows && err == nil; i++ {
			var row item
			if err = decoder.Decode(&row); err == nil && !right(row) {
				err = fmt.Errorf("row %d is wrong: %+v", i, row)
			}
		}
		if err == nil {
			_, err = io.Copy(io.Discard, in)
		}
		return err
	})
}
