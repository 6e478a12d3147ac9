package spill

import (
	"slices"

	"github.com/varodb/varo/sql/value"
)

// List is rows in the order in which they were added.
type List struct {
	buffer
	spills bool
	tape   *tape // Once set, it has all the rows.
	taped  int
}

// List returns an empty list. Unless it spills, it refuses rows that do not fit.
func (w *Workspace) List(spills bool) List {
	return List{room: w.Room(), spills: spills}
}

// Spills reports whether the list may move to disk.
func (l *List) Spills() bool { return l.spills }

// Expect makes room for count more rows, of likely in all.
func (l *List) Expect(count, likely int) {
	if l.likely = likely; l.tape == nil && cap(l.values)-len(l.values) < count {
		l.grow(count)
	}
}

// Add appends a row.
func (l *List) Add(row value.Value) error {
	if l.tape != nil {
		l.taped++
		return l.tape.write(row)
	}
	if l.add(row); l.fits() {
		return nil
	}
	return l.overflow()
}

// AddStored is Add for a batch of stored records, which it counts as read.
func (l *List) AddStored(records [][]byte) error {
	w := l.room.work
	if l.tape != nil {
		for _, record := range records {
			if err := l.Add(value.Encoded(record)); err != nil {
				return err
			}
		}
		return nil
	}
	if len(l.values) == l.detached {
		l.readFrom = w.ReadBytes
	}
	values, bytes := l.values, 0
	for _, record := range records {
		values, bytes = append(values, value.Encoded(record)), bytes+len(record)
	}
	l.values, l.bytes, w.ReadBytes = values, l.bytes+int64(bytes)+slotBytes*int64(len(records)), w.ReadBytes+int64(bytes)
	if l.fits() {
		return nil
	}
	return l.overflow()
}

func (l *List) overflow() (err error) {
	// A single row gains nothing on disk, as it has to be whole to be read.
	if !l.spills || len(l.values) == 1 {
		return l.room.Require(l.cost())
	}
	if l.tape, err = l.room.work.newTape(); err != nil {
		return err
	}
	l.taped, err = len(l.values), l.tape.write(l.values...)
	l.room.Close()
	l.buffer = buffer{room: l.room.work.Room()}
	return err
}

// Finish ends the adding. The methods below need it.
func (l *List) Finish() error {
	if l.tape == nil {
		return nil
	}
	return l.tape.flush()
}

// Len returns the number of rows.
func (l *List) Len() int { return len(l.values) + l.taped }

// Bytes estimates the size of the rows.
func (l *List) Bytes() int64 {
	if l.tape == nil {
		return l.bytes
	}
	return l.tape.size + l.tape.residentBytes + slotBytes*int64(l.taped)
}

// Claim returns what the list holds of the pool and the disk. It is nil for a
// small list. Closing it ends the list.
func (l *List) Claim() *Claim {
	if l.tape != nil {
		return l.tape.room.claim
	}
	return l.room.claim
}

// Spilled reports whether the rows are on disk.
func (l *List) Spilled() bool { return l.tape != nil }

// Unstorable returns rows among which are all that have no stored form.
func (l *List) Unstorable() []value.Value {
	if l.tape != nil {
		return l.tape.residents
	}
	return l.values
}

// Batches passes the rows to visit, at most size at a time, until that returns
// false or an error. The rows stay valid, but the batch may be reused.
func (l *List) Batches(size int, visit func(rows []value.Value) (more bool, err error)) error {
	if l.tape == nil {
		for rows := range slices.Chunk(l.values, size) {
			if more, err := visit(rows); !more || err != nil {
				return err
			}
		}
		return nil
	}
	rows := make([]value.Value, 0, size)
	for r := (reader{tape: l.tape, to: l.tape.size}); !r.done(); {
		row, bytes, err := r.next()
		if err != nil {
			return err
		}
		if w := l.Claim().owner; w != nil {
			w.ReadBytes += bytes
		}
		if rows = append(rows, row); len(rows) == size || len(r.items) == 0 {
			if more, err := visit(rows); !more || err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	return nil
}

// Load brings the rows into memory, or fails if they do not fit.
func (l *List) Load() error {
	if l.tape == nil {
		return nil
	}
	loaded := l.room.work.List(false)
	err := l.Batches(1, func(rows []value.Value) (bool, error) { return true, loaded.Add(rows[0]) })
	l.Claim().Close()
	*l = loaded
	return err
}

// Values returns the rows of a list that has not spilled.
func (l *List) Values() []value.Value { return l.values }
