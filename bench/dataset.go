package main

import (
	"encoding/json"
	"math/rand/v2"

	"github.com/fxamacker/cbor/v2"

	"github.com/varodb/varo/bench/internal/harness"
)

const (
	teamSize   = 20
	recordUser = harness.RecordUser // Owns every document, so that it reads the same rows as root.
)

// A document's id is its place in the data set.
type document = harness.Document

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func newDocuments(n int) []document {
	random := seeded()
	prose := harness.NewProse(random)
	teams, ranks := random.Perm(n), random.Perm(n)
	docs := make([]document, n)
	for id := range docs {
		docs[id] = harness.NewDocument(id, random, prose)
		docs[id].Team, docs[id].Rank = teams[id]/teamSize, ranks[id]
	}
	return docs
}

// encoded is a document in both wire forms, so that a timed insert spends next
// to nothing on either.
type encoded struct{ cbor, json []byte }

func encode(doc any) encoded { return encoded{must(cbor.Marshal(doc)), jsonOf(doc)} }

func encodeAll[T any](docs []T) []encoded {
	all := make([]encoded, len(docs))
	for i := range docs {
		all[i] = encode(&docs[i])
	}
	return all
}

// must is for encoding the data set's own types, which cannot fail.
func must(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}

func jsonOf(v any) []byte { return must(json.Marshal(v)) }

// defineRecordUser makes the one whom harness.AsRecordUser signs in as.
var defineRecordUser = once(`CREATE user:`+recordUser+`;
	DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN (SELECT * FROM type::record('user', $name));`,
	"CREATE ROLE "+recordUser)

// insertDocuments inserts what docs returns, under consecutive ids from first.
func insertDocuments(table string, docs func(n int) (first int, docs []encoded)) both {
	return both{
		func(n int) request {
			first, docs := docs(n)
			return withList("INSERT INTO "+table+" $rows RETURN NONE", "rows", len(docs), func(dst []byte, i int) []byte {
				return appendWithID(dst, docs[i].cbor, "", first+i)
			})
		},
		func(n int) request {
			first, docs := docs(n)
			rows := make([][]byte, len(docs))
			for i, doc := range docs {
				rows[i] = doc.json
			}
			return sql("INSERT INTO "+table+" (id, doc) SELECT $1::bigint + n - 1, doc FROM unnest($2::jsonb[]) WITH ORDINALITY AS given (doc, n)", first, rows)
		},
	}
}

// loadDocuments is the step that fills table, with ids from 0.
func loadDocuments(table string, docs []encoded) step {
	return step{insertDocuments(table, func(n int) (int, []encoded) { return n * loadRows, batch(docs, n) }), batches(len(docs))}
}
