package postgres

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/shared"
)

func age(seq uint64) int64 { return -int64(seq) }

func (b *backend) Last(ctx context.Context) (entry []byte, err error) {
	err = b.pool.QueryRow(ctx, `SELECT entry FROM varo_log ORDER BY seq DESC LIMIT 1`).Scan(&entry)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return entry, b.classify(err)
}

const readLog = `SELECT entry FROM varo_log WHERE seq > $1 ORDER BY seq LIMIT $2`

func (b *backend) Log(ctx context.Context, after uint64, limit int) (entries [][]byte, err error) {
	rows, _ := b.pool.Query(ctx, readLog, int64(after), limit)
	err = collectLog(&entries)(rows)
	return entries, b.classify(err)
}

func collectLog(into *[][]byte) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, pgx.RowTo[[]byte])
		return err
	}
}

const (
	readBounds = `SELECT (SELECT floor_seq FROM varo_store WHERE id = 1), (SELECT last_seq FROM varo_head WHERE id = 1)`
	getOne     = readBounds + `, (SELECT v FROM varo_data WHERE k = $1 AND age >= $2 ORDER BY age LIMIT 1)`
	getMany    = readBounds + `, wanted.place,
			(SELECT v FROM varo_data d WHERE d.k = wanted.k AND age >= $2 ORDER BY age LIMIT 1)
		FROM unnest($1::bytea[]) WITH ORDINALITY AS wanted (k, place)`
)

func (b *backend) Get(ctx context.Context, seq uint64, keys, values [][]byte) (bounds shared.Bounds, err error) {
	if len(keys) == 1 {
		err = b.pool.QueryRow(ctx, getOne, keys[0], age(seq)).Scan(&bounds.Floor, &bounds.Head, &values[0])
		return bounds, b.classify(err)
	}
	var place int
	var value []byte
	rows, _ := b.pool.Query(ctx, getMany, keys, age(seq))
	_, err = pgx.ForEachRow(rows, []any{&bounds.Floor, &bounds.Head, &place, &value}, func() error {
		values[place-1] = value
		return nil
	})
	return bounds, b.classify(err)
}

const (
	scan         = `SELECT DISTINCT ON (k) k, v FROM varo_data WHERE k >= $1 AND k < $2 AND age >= $3`
	scanForward  = scan + ` ORDER BY k, age LIMIT $4`
	scanBackward = scan + ` ORDER BY k DESC, age LIMIT $4`
)

func collect(into *[]kv.Entry) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		var e kv.Entry
		*into = nil
		_, err := pgx.ForEachRow(rows, []any{&e.Key, &e.Value}, func() error {
			*into = append(*into, e)
			return nil
		})
		return err
	}
}

// Scan reads the floor last, and so sees every Trim that the scan saw.
func (b *backend) Scan(ctx context.Context, seq uint64, r kv.Range, limit int) (entries []kv.Entry, bounds shared.Bounds, err error) {
	statement := scanForward
	if r.Reverse {
		statement = scanBackward
	}
	var batch pgx.Batch
	batch.Queue(statement, r.Start, r.End, age(seq), limit).Query(collect(&entries))
	batch.Queue(readBounds).QueryRow(func(row pgx.Row) error { return row.Scan(&bounds.Floor, &bounds.Head) })
	err = b.pool.SendBatch(ctx, &batch).Close()
	return entries, bounds, b.classify(err)
}

// transact sends a whole transaction at once, so it holds no lock while waiting for this node.
// The reads that follow it go in the same round trip.
func (b *backend) transact(ctx context.Context, writes, reads func(*pgx.Batch)) error {
	const serializationFailure = "40001"
	for {
		var batch pgx.Batch
		batch.Queue(`BEGIN`)
		writes(&batch)
		batch.Queue(`COMMIT`)
		reads(&batch)
		if err := b.pool.SendBatch(ctx, &batch).Close(); state(err) != serializationFailure {
			return b.classify(err)
		}
	}
}

const (
	// moved holds in the transaction that has moved the head, whose turn is $1.
	moved     = ` EXISTS (SELECT 1 FROM varo_head WHERE id = 1 AND turn = $1)`
	moveHead  = `UPDATE varo_head SET turn = $1, last_commit = $2, last_seq = $4 WHERE id = 1 AND last_commit = $3`
	appendLog = `INSERT INTO varo_log SELECT $2::bigint + place - 1, entry
		FROM unnest($3::bytea[]) WITH ORDINALITY AS added (entry, place) WHERE` + moved
	clearRange = `INSERT INTO varo_data SELECT DISTINCT k, $2::bigint, NULL::bytea FROM varo_data
		WHERE k >= $3 AND k < $4 AND` + moved
	putVersions = `INSERT INTO varo_data SELECT k, age, v FROM unnest($2::bytea[], $3::bigint[], $4::bytea[]) AS added (k, age, v)
		WHERE` + moved + ` ON CONFLICT (k, age) DO UPDATE SET v = excluded.v`
	settleNotes = `DELETE FROM varo_note WHERE k = ANY ($2::bytea[]) AND` + moved
	readRivals  = `SELECT entry FROM varo_log WHERE seq >= $2 AND NOT` + moved + ` ORDER BY seq LIMIT $3`
	readNotes   = `SELECT k, v FROM varo_note ORDER BY k`
	postNotes   = `INSERT INTO varo_note SELECT k, v FROM unnest($1::bytea[], $2::bytea[]) AS added (k, v) ON CONFLICT (k) DO NOTHING`
	skipSync    = `SET LOCAL synchronous_commit = off`
)

func (b *backend) Append(ctx context.Context, round *shared.Round, logLimit int) (reply shared.Reply, err error) {
	turn := []byte(rand.Text())
	var keys, values [][]byte
	var ages []int64
	for _, v := range round.Versions {
		keys, ages, values = append(keys, v.Key), append(ages, age(v.Seq)), append(values, v.Value)
	}
	err = b.transact(ctx, func(batch *pgx.Batch) {
		batch.Queue(moveHead, turn, round.Ends, round.Follows, int64(round.First)+int64(len(round.Entries))-1).Exec(func(tag pgconn.CommandTag) error {
			reply.Appended = tag.RowsAffected() == 1
			return nil
		})
		batch.Queue(appendLog, turn, int64(round.First), round.Entries)
		for _, r := range round.Clears {
			batch.Queue(clearRange, turn, age(round.First), r.Start, r.End)
		}
		batch.Queue(putVersions, turn, keys, ages, values)
		if len(round.Settled) > 0 {
			batch.Queue(settleNotes, turn, round.Settled)
		}
		batch.Queue(readRivals, turn, int64(round.First), logLimit).Query(collectLog(&reply.Log))
	}, func(batch *pgx.Batch) { batch.Queue(readNotes).Query(collect(&reply.Notes)) })
	return reply, err
}

func (b *backend) Post(ctx context.Context, notes []kv.Entry, after uint64, limit int) (entries [][]byte, err error) {
	var keys, values [][]byte
	for _, note := range notes {
		keys, values = append(keys, note.Key), append(values, note.Value)
	}
	err = b.transact(ctx, func(batch *pgx.Batch) {
		batch.Queue(skipSync)
		batch.Queue(postNotes, keys, values)
	}, func(batch *pgx.Batch) { batch.Queue(readLog, int64(after), limit).Query(collectLog(&entries)) })
	return entries, err
}

func (b *backend) Notes(ctx context.Context, changes []kv.Entry) (notes []kv.Entry, err error) {
	// Nodes lock the rows in one order, so they do not deadlock.
	changes = slices.SortedFunc(slices.Values(changes), func(a, b kv.Entry) int { return bytes.Compare(a.Key, b.Key) })
	err = b.transact(ctx, func(batch *pgx.Batch) {
		batch.Queue(skipSync)
		for _, change := range changes {
			if change.Value == nil {
				batch.Queue(`DELETE FROM varo_note WHERE k = $1`, change.Key)
			} else {
				batch.Queue(`INSERT INTO varo_note VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = excluded.v`, change.Key, change.Value)
			}
		}
	}, func(batch *pgx.Batch) { batch.Queue(readNotes).Query(collect(&notes)) })
	return notes, err
}

func (b *backend) Trim(ctx context.Context, garbage *shared.Garbage) error {
	var keys [][]byte
	var ages []int64
	for key, seq := range garbage.UpTo {
		keys, ages = append(keys, []byte(key)), append(ages, age(seq))
	}
	return b.transact(ctx, func(batch *pgx.Batch) {
		batch.Queue(`UPDATE varo_store SET floor_seq = $1 WHERE id = 1 AND floor_seq < $1`, int64(garbage.Floor))
		batch.Queue(`DELETE FROM varo_log WHERE seq < $1`, int64(garbage.Floor))
		batch.Queue(`DELETE FROM varo_data AS d USING unnest($1::bytea[], $2::bigint[]) AS dead (k, age)
			WHERE d.k = dead.k AND d.age >= dead.age`, keys, ages)
		for _, c := range garbage.Clears {
			batch.Queue(`DELETE FROM varo_data WHERE k >= $1 AND k < $2 AND (age > $3 OR age = $3 AND v IS NULL)`, c.Start, c.End, age(c.Seq))
		}
	}, func(*pgx.Batch) {})
}
