package transfer

import (
	"bytes"
	"errors"
	"io"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/schema"
)

// markWindow is how far into an export its opening mark can lie.
const markWindow = 512

var errCutShort = fault.Invalid("this export is cut short: it lacks its last line, %q", schema.ExportEnd)

// wholeExport reads a file, and ends with an error if that begins as one of our
// exports but stops before its closing mark.
type wholeExport struct {
	r     io.Reader
	head  []byte
	seam  []byte // The last bytes read, in which the closing mark may have begun.
	ended bool
}

func (w *wholeExport) Read(p []byte) (int, error) {
	const mark = "\n" + schema.ExportEnd
	n, err := w.r.Read(p)
	w.head = append(w.head, p[:min(n, markWindow-len(w.head))]...)
	w.seam = append(w.seam, p[:n]...)
	w.ended = w.ended || bytes.Contains(w.seam, []byte(mark))
	w.seam = append(w.seam[:0], w.seam[max(len(w.seam)-len(mark), 0):]...)
	if errors.Is(err, io.EOF) && !w.ended && bytes.Contains(w.head, []byte(schema.ExportBegin)) {
		err = errCutShort
	}
	return n, err
}
