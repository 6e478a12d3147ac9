package main

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/bench/internal/harness"
)

const (
	ordersEach   = 10
	largeResult  = 10_000
	startBalance = 1_000_000
)

// shopSuite is an application's mix: linked typed tables, a record user, and
// transactions. Order i belongs to customer i modulo their number.
func shopSuite(o *options) *suite {
	type (
		customer struct {
			ID      int    `cbor:"id"`
			Email   string `cbor:"email"`
			Balance int    `cbor:"balance"`
		}
		purchase struct {
			ID       int `cbor:"id"`
			Customer any `cbor:"customer"`
			Clerk    any `cbor:"clerk"`
			Amount   int `cbor:"amount"`
		}
	)
	count := o.size / ordersEach
	email, amount := func(id int) string { return fmt.Sprintf("customer%d@example.com", id) }, func(id int) int { return id * 7 % 500 }
	customers, orders := make([]customer, count), make([]purchase, count*ordersEach)
	for id := range customers {
		customers[id] = customer{id, email(id), startBalance}
	}
	for id := range orders {
		orders[id] = purchase{id, harness.RecordID("customer", id%count), harness.RecordID("user", recordUser), amount(id)}
	}
	who, order := func(n int) int { return pick(n, count) }, func(n int) int { return pick(n, len(orders)) }
	ordersOf := func(n int) []int { return matching(len(orders), func(id int) bool { return id%count == who(n) }) }
	firstOfMany := func(n int) int { return pick(n, max(len(orders)-largeResult, 1)) }
	list := both{
		func(n int) request { return surql("SELECT * FROM purchase WHERE customer = customer:%d", who(n)) },
		func(n int) request { return sql("SELECT * FROM purchase WHERE customer = $1", who(n)) },
	}
	listed := func(n int, rows []row) error { return expectIDSet(rows, ordersOf(n)) }
	reprice := both{
		func(n int) request { return surql("UPDATE purchase:%d SET amount = %d", order(n), n) },
		func(n int) request {
			return sql("UPDATE purchase SET amount = $2 WHERE id = $1 RETURNING *", order(n), n)
		},
	}
	repriced := func(n int, rows []row) error { return expectRow(rows, row{"id": order(n), "amount": n}) }
	pair := func(n int) (int, int) { return who(n) / 2, count/2 + pick(n*31, count/2) }

	return &suite{
		title: fmt.Sprintf("%d orders", len(orders)),
		load: []step{
			once(`DEFINE TABLE customer SCHEMAFULL;
				DEFINE FIELD email ON customer TYPE string;
				DEFINE FIELD balance ON customer TYPE int ASSERT $value >= 0;
				DEFINE INDEX by_email ON customer FIELDS email UNIQUE;
				DEFINE TABLE purchase SCHEMAFULL PERMISSIONS FOR select, update WHERE clerk = $auth.id;
				DEFINE FIELD customer ON purchase TYPE record<customer>;
				DEFINE FIELD clerk ON purchase TYPE record<user>;
				DEFINE FIELD amount ON purchase TYPE int;
				DEFINE INDEX by_customer ON purchase FIELDS customer;`,
				`CREATE TABLE customer (id bigint PRIMARY KEY, email text NOT NULL UNIQUE, balance bigint NOT NULL CHECK (balance >= 0));
				CREATE TABLE purchase (id bigint PRIMARY KEY, customer bigint NOT NULL, clerk text NOT NULL, amount bigint NOT NULL);
				CREATE INDEX ON purchase (customer);`),
			defineRecordUser,
			once("", `GRANT SELECT, UPDATE ON purchase TO `+recordUser+`;
				ALTER TABLE purchase ENABLE ROW LEVEL SECURITY;
				CREATE POLICY own ON purchase USING (clerk = current_user);`),
			{requests: batches(count), both: both{func(n int) request { return insertRows("customer", batch(customers, n)) }, none}},
			{requests: batches(len(orders)), both: both{func(n int) request { return insertRows("purchase", batch(orders, n)) }, none}},
			once("", fmt.Sprintf(`INSERT INTO customer SELECT i, 'customer' || i || '@example.com', %d FROM generate_series(0, %d - 1) i;
				INSERT INTO purchase SELECT i, i %% %[2]d, '%s', i * 7 %% 500 FROM generate_series(0, %d - 1) i;`, startBalance, count, recordUser, len(orders))),
			once("", "VACUUM ANALYZE customer, purchase"),
		},
		workloads: []*workload{
			{
				name: "lookup by a unique index", clients: lookupClients,
				both: both{
					func(n int) request {
						return surql("SELECT * FROM customer WHERE email = $email").With(map[string]any{"email": email(who(n))})
					},
					func(n int) request { return sql("SELECT * FROM customer WHERE email = $1", email(who(n))) },
				},
				check: func(n int, rows []row) error { return expectRow(rows, row{"id": who(n)}) },
			},
			{name: "10 rows by index as a record user", clients: lookupClients, via: harness.AsRecordUser, both: list, check: listed},
			{name: "10 rows by index over HTTP", clients: lookupClients, via: harness.OverHTTP, both: list, check: listed},
			{name: "10 rows by index through the Go SDK", clients: lookupClients, via: harness.ThroughSDK, both: list, check: listed},
			{
				name: "100 rows with a linked field", clients: lookupClients,
				both: both{
					func(n int) request {
						return surql("SELECT id, amount, customer.email AS email FROM purchase:%d..%d", firstOfMany(n), firstOfMany(n)+100)
					},
					func(n int) request {
						return sql("SELECT p.id, amount, email FROM purchase p JOIN customer c ON c.id = p.customer WHERE p.id >= $1 AND p.id < $1 + 100", firstOfMany(n))
					},
				},
				check: func(n int, rows []row) error {
					if err := expectIDSet(rows, consecutive(firstOfMany(n), 100)); err != nil {
						return err
					}
					return expectRow(rows[:1], row{"email": email(firstOfMany(n) % count)})
				},
			},
			{
				name: "a sum in a subquery", clients: lookupClients,
				both: both{
					func(n int) request {
						return surql("SELECT id, math::sum((SELECT VALUE amount FROM purchase WHERE customer = $parent.id)) AS spent FROM customer:%d", who(n))
					},
					func(n int) request {
						return sql("SELECT id, (SELECT sum(amount)::bigint FROM purchase WHERE customer = c.id) AS spent FROM customer c WHERE id = $1", who(n))
					},
				},
				check: func(n int, rows []row) error {
					spent := 0
					for _, id := range ordersOf(n) {
						spent += amount(id)
					}
					return expectRow(rows, row{"spent": spent})
				},
			},
			{
				name: "a statement never seen before", clients: lookupClients,
				both: both{
					func(n int) request {
						return surql("SELECT id, amount AS a%d FROM purchase WHERE customer = customer:%d AND amount >= 0 ORDER BY id", n, who(n))
					},
					func(n int) request {
						return harness.AdHocSQL("SELECT id, amount AS a%d FROM purchase WHERE customer = %d AND amount >= 0 ORDER BY id", n, who(n))
					},
				},
				check: listed,
			},
			{
				name: "a result of 10000 rows", clients: scanClients,
				both: both{
					func(n int) request {
						return surql("SELECT * FROM purchase:%d..%d", firstOfMany(n), firstOfMany(n)+largeResult)
					},
					func(n int) request {
						return sql("SELECT * FROM purchase WHERE id >= $1 AND id < $2", firstOfMany(n), firstOfMany(n)+largeResult)
					},
				},
				check: func(n int, rows []row) error {
					return expectIDSet(rows, consecutive(firstOfMany(n), min(largeResult, len(orders))))
				},
			},
			{
				name: "sort all rows", clients: 1,
				both: fixed("SELECT id, amount FROM purchase ORDER BY amount DESC", "SELECT id, amount FROM purchase ORDER BY amount DESC"),
				check: func(_ int, rows []row) error {
					if !slices.IsSortedFunc(rows, func(a, b row) int { return b.Int("amount") - a.Int("amount") }) {
						return errUnordered
					}
					return expectIDSet(rows, consecutive(0, len(orders)))
				},
			},
			{name: "update as a record user", clients: lookupClients, via: harness.AsRecordUser, both: reprice, check: repriced},
			{name: "update over HTTP", clients: lookupClients, via: harness.OverHTTP, both: reprice, check: repriced},
			{
				name: "80% reads, 20% writes", clients: lookupClients, check: listed,
				both: either(func(n int) bool { return n >= checkedAnswers && pick(n*31, 5) == 0 }, reprice, list),
			},
			{
				name: "a transfer between two rows", clients: lookupClients,
				both: both{
					func(n int) request {
						from, to := pair(n)
						return surql("{ UPDATE customer:%d SET balance -= 1; UPDATE customer:%d SET balance += 1 }", from, to)
					},
					func(n int) request {
						from, to := pair(n)
						return sql(`WITH paid AS (UPDATE customer SET balance = balance - 1 WHERE id = $1)
							UPDATE customer SET balance = balance + 1 WHERE id = $2 RETURNING *`, from, to)
					},
				},
				check: func(n int, rows []row) error { _, to := pair(n); return expectRow(rows, row{"id": to}) },
				tally: fixed(fmt.Sprintf("SELECT math::sum(balance) AS total FROM customer:%d.. GROUP ALL", count/2),
					fmt.Sprintf("SELECT sum(balance)::bigint AS total FROM customer WHERE id >= %d", count/2)),
				perRequest: 1,
			},
		},
	}
}
