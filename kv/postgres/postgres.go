// Package postgres keeps a shared store in five tables of PostgreSQL, or of an
// engine that speaks its SQL. Each call is one round trip, and is right at any
// isolation level. No error holds the URL's password.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/shared"
)

const (
	defaultConnections = 16
	connectTimeout     = 10 * time.Second
)

// A version's age is its negated sequence number, so that a key's newest comes first.
var tables = []string{
	`CREATE TABLE IF NOT EXISTS varo_data (k bytea, age bigint, v bytea, PRIMARY KEY (k, age))`,
	`CREATE TABLE IF NOT EXISTS varo_log (seq bigint PRIMARY KEY, entry bytea NOT NULL)`,
	`CREATE TABLE IF NOT EXISTS varo_note (k bytea PRIMARY KEY, v bytea NOT NULL)`,
	`CREATE TABLE IF NOT EXISTS varo_head (id bigint PRIMARY KEY, last_seq bigint NOT NULL, last_commit bytea NOT NULL, turn bytea NOT NULL)`,
	`CREATE TABLE IF NOT EXISTS varo_store (id bigint PRIMARY KEY, format bigint NOT NULL, floor_seq bigint NOT NULL)`,
	`INSERT INTO varo_head VALUES (1, 0, '', '') ON CONFLICT (id) DO NOTHING`,
	fmt.Sprintf(`INSERT INTO varo_store VALUES (1, %d, 0) ON CONFLICT (id) DO NOTHING`, shared.Format),
}

// tuning sets those of its settings that the engine has. Every statement here walks
// a primary key, whatever the statistics said when it was prepared, and YugabyteDB
// keeps a primary key in order only when told to.
const tuning = `SELECT set_config(name, CASE name WHEN 'plan_cache_mode' THEN 'force_generic_plan' ELSE 'off' END, false)
	FROM pg_catalog.pg_settings WHERE name IN ('plan_cache_mode', 'jit', 'enable_seqscan', 'enable_bitmapscan', 'enable_sort',
		'enable_hashjoin', 'enable_mergejoin', 'enable_hashagg', 'yb_use_hash_splitting_by_default')`

type backend struct{ pool *pgxpool.Pool }

// Connect joins the store in the database that url names, and creates its tables if need be.
func Connect(url string) (shared.Backend, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx quotes the URL, and cannot always find the password in a malformed one.
		return nil, errors.New("the PostgreSQL URL, one of its parameters or a file that it names is not valid")
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	// A broken connection fails its call, which is then made again.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, tuning)
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	b := &backend{pool}
	if err := b.prepare(ctx); err != nil {
		pool.Close()
		return nil, err
	}
	return b, nil
}

// prepare creates the tables only if they are missing, so a node needs no right to.
func (b *backend) prepare(ctx context.Context) error {
	var format int
	readFormat := func() error { return b.pool.QueryRow(ctx, `SELECT format FROM varo_store WHERE id = 1`).Scan(&format) }
	err := readFormat()
	if errors.Is(err, pgx.ErrNoRows) || state(err) == "42P01" {
		for _, statement := range tables {
			if _, err := b.pool.Exec(ctx, statement); err != nil {
				// Of two nodes that create a table at once, one fails and then finds it there.
				if _, err := b.pool.Exec(ctx, statement); err != nil {
					return fmt.Errorf("create the tables: %w", err)
				}
			}
		}
		err = readFormat()
	}
	if err == nil && format != shared.Format {
		err = fmt.Errorf("the store has format %d, and this version of Varo reads format %d", format, shared.Format)
	}
	return err
}

func (b *backend) Close() error {
	b.pool.Close()
	return nil
}

// state returns the SQLSTATE of an error that the server sent, or "".
func state(err error) string {
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sent.Code
	}
	return ""
}

// classify marks what may pass: no answer, a failed connection (08), a transaction
// that was rolled back (40), a lack of resources (53), a shutdown (57), and a
// server that is no longer the primary.
func (b *backend) classify(err error) error {
	const readOnly = "25006"
	code := state(err)
	if err == nil {
		return nil
	} else if code == readOnly {
		b.pool.Reset()
	}
	switch code[:min(2, len(code))] {
	case "", "08", "25", "40", "53", "57":
		return fmt.Errorf("%w: %w", kv.ErrUnavailable, err)
	}
	return fmt.Errorf("the shared store failed: %w", err)
}
