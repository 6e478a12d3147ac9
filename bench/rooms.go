package main

import (
	"fmt"
	"strconv"

	"github.com/varodb/varo/bench/internal/harness"
)

const roomTypes = 4

// roomSuite is a game's lobby: a typed table with an index and a view.
func roomSuite(o *options) *suite {
	type room struct {
		ID   int    `cbor:"id"`
		Name string `cbor:"name"`
		Type int    `cbor:"room_type"`
	}
	name := func(n int) string { return "room " + strconv.Itoa(n) }
	rooms := make([]room, o.rooms)
	var ofType2 []int
	for id := range rooms {
		rooms[id] = room{id, name(id), id % roomTypes}
		if rooms[id].Type == 2 {
			ofType2 = append(ofType2, id)
		}
	}
	allOfType2 := func(_ int, rows []row) error { return expectIDSet(rows, ofType2) }

	update := func(clients int) *workload {
		// Every request changes its row, in this run and in the next.
		newName := func(n int) string { return name(n*1000 + clients) }
		return &workload{
			name: "update", clients: clients,
			both: both{
				func(n int) request {
					return surql("UPDATE room:%d SET name = $name, user_count = %d", pick(n, o.rooms), n%100).With(map[string]any{"name": newName(n)})
				},
				func(n int) request {
					return sql("UPDATE room SET name = $2, user_count = $3 WHERE id = $1 RETURNING *", pick(n, o.rooms), newName(n), n%100)
				},
			},
			check: func(n int, rows []row) error {
				return expectRow(rows, row{"id": pick(n, o.rooms), "name": newName(n), "user_count": n % 100})
			},
		}
	}
	updateBySDK := update(lookupClients)
	updateBySDK.name, updateBySDK.via = "update through the Go SDK", harness.ThroughSDK
	create := func(clients int) *workload {
		firstID := clients * 1_000_000_000
		return &workload{
			name: "create", clients: clients,
			both: both{
				func(n int) request {
					return surql("CREATE room:%d SET name = $name, room_type = %d", firstID+n, n%roomTypes).With(map[string]any{"name": name(n)})
				},
				func(n int) request {
					return sql("INSERT INTO room (id, name, room_type) VALUES ($1, $2, $3) RETURNING *", firstID+n, name(n), n%roomTypes)
				},
			},
			check: func(n int, rows []row) error {
				return expectRow(rows, row{"id": firstID + n, "name": name(n), "room_type": n % roomTypes, "user_count": 0})
			},
			tally: countRows("room"), perRequest: 1,
		}
	}

	return &suite{
		title: fmt.Sprintf("%d rooms", o.rooms),
		load: []step{
			once(`DEFINE TABLE room SCHEMAFULL;
				DEFINE FIELD name ON TABLE room TYPE string;
				DEFINE FIELD user_count ON TABLE room TYPE int DEFAULT 0;
				DEFINE FIELD room_type ON TABLE room TYPE int DEFAULT 0;
				DEFINE FIELD registered_at ON TABLE room TYPE datetime DEFAULT time::now();
				DEFINE INDEX room_type_idx ON TABLE room FIELDS room_type;
				DEFINE TABLE type_2_room AS SELECT * FROM room WHERE room_type = 2;`,
				`CREATE TABLE room (id bigint PRIMARY KEY, name text NOT NULL, user_count bigint NOT NULL DEFAULT 0,
					room_type bigint NOT NULL DEFAULT 0, registered_at timestamptz NOT NULL DEFAULT now());
				CREATE INDEX ON room (room_type);
				CREATE VIEW type_2_room AS SELECT * FROM room WHERE room_type = 2;`),
			{requests: batches(o.rooms), both: both{
				func(n int) request { return insertRows("room", batch(rooms, n)) },
				func(n int) request {
					part := batch(rooms, n)
					return sql("INSERT INTO room (id, name, room_type) SELECT i, 'room ' || i, i % $3 FROM generate_series($1::bigint, $2) i",
						part[0].ID, part[len(part)-1].ID, roomTypes)
				},
			}},
			once("", "VACUUM ANALYZE room"),
		},
		workloads: []*workload{
			{
				name: "select by index", clients: 100, check: allOfType2,
				both: fixed("SELECT * FROM room WHERE room_type = 2", "SELECT * FROM room WHERE room_type = 2"),
			},
			{
				name: "select by view", clients: 100, check: allOfType2,
				both: fixed("SELECT * FROM type_2_room", "SELECT * FROM type_2_room"),
			},
			update(1).boundBy(syncLimit), update(100), updateBySDK,
			{
				name: "one hot row", clients: 32,
				both:  fixed("UPDATE room:1 SET user_count += 1", "UPDATE room SET user_count = user_count + 1 WHERE id = 1 RETURNING *"),
				check: func(_ int, rows []row) error { return expectRow(rows, row{"id": 1}) },
				tally: fixed("SELECT user_count AS total FROM room:1", "SELECT user_count AS total FROM room WHERE id = 1"), perRequest: 1,
			},
			create(1).boundBy(syncLimit), create(100),
		},
	}
}

func countRows(table string) both {
	return fixed("SELECT count() AS total FROM "+table+" GROUP ALL", "SELECT count(*) AS total FROM "+table)
}

func insertRows(table string, rows any) request {
	return surql("INSERT INTO %s $rows RETURN NONE", table).With(map[string]any{"rows": rows})
}
