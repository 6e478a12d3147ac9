package main

import (
	"context"
	"errors"
	"fmt"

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
	// Both sides warm up on rows that are not timed.
	if _, err := median(b.statements, func(n int) error { return errors.Join(direct(rows-1-n), throughVaro(rows-1-n)) }); err != nil {
		return err
	}
	base, err := median(b.statements, direct)
	fmt.Printf("| Point read | Median | Against pgx |\n|---|---|---|\n| pgx, prepared | %d µs | |\n", base.Microseconds())
	for _, name := range []string{"Varo's engine, not cached", "Varo's engine, cached"} {
		took, readErr := median(b.statements, throughVaro)
		fmt.Printf("| %s | %d µs | %.2fx |\n", name, took.Microseconds(), took.Seconds()/base.Seconds())
		err = errors.Join(err, readErr)
	}
	return err
}
