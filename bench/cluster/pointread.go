package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/varodb/varo/bench/internal/harness"
	"github.com/varodb/varo/sql"
)

// comparePointReads runs the engine in this process, so that both sides are one
// hop from PostgreSQL.
func (b *bench) comparePointReads(ctx context.Context) (err error) {
	conn, err := pgx.Connect(ctx, b.store)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close(ctx)) }()
	_, err = conn.Exec(ctx, fmt.Sprintf(`CREATE TABLE item (id bigint PRIMARY KEY, doc jsonb);
		INSERT INTO item SELECT i, jsonb_build_object('n', 0, 'shelf', i %% %d, 'text', '%s') FROM generate_series(0, %d) i;
		ANALYZE item`, rows/10, text, rows-1))
	if err != nil {
		return err
	}
	engine, err := sql.Open(b.store, sql.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	session := engine.RootSession()
	session.Select(b.loader.Namespace(), harness.Database)

	direct := func(n int) error {
		var doc []byte
		return conn.QueryRow(ctx, "SELECT doc FROM item WHERE id = $1", n).Scan(&doc)
	}
	throughVaro := func(n int) error {
		results, err := session.Execute(ctx, fmt.Sprintf("SELECT * FROM ONLY item:%d", n), nil)
		if err != nil {
			return err
		}
		defer results.Sent()
		if results[0].Value.Get("text").RawString() != text {
			return errors.Join(fmt.Errorf("item:%d is %s", n, results[0].Value), results.Cause())
		}
		return nil
	}
	// The sides take turns, so that both meet the same machine. The first rows only warm them up.
	sides := []struct {
		name  string
		read  func(n int) error
		times []time.Duration
	}{{name: "pgx, prepared", read: direct}, {name: "Varo's engine, not cached", read: throughVaro}, {name: "Varo's engine, cached", read: throughVaro}}
	const turns, readsInTurn = 100, 100
	for turn := range turns + 1 {
		for i, side := range sides {
			f, err := drive(1, turn*readsInTurn, (turn+1)*readsInTurn, time.Minute, func(_, n int) error { return side.read(n) })
			if err != nil {
				return err
			}
			if turn > 0 {
				sides[i].times = append(side.times, f.times...)
			}
		}
	}
	fmt.Print("| Point read | Median µs | Against pgx |\n|---|---|---|\n")
	median := func(times []time.Duration) time.Duration { return slices.Sorted(slices.Values(times))[len(times)/2] }
	for _, side := range sides {
		fmt.Printf("| %s | %d | %.2fx |\n", side.name, median(side.times).Microseconds(), median(side.times).Seconds()/median(sides[0].times).Seconds())
	}
	return nil
}
