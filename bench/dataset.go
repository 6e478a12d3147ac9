package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

const (
	cities     = 100
	ages       = 60
	teamSize   = 20
	recordUser = "reader" // Owns every document, so that it reads the same rows as root.
	vocabulary = 20_000
)

// document is about 400 bytes. Its id is its place in the data set.
type document struct {
	Name    string   `json:"name"`
	Email   string   `json:"email"`
	Age     int      `json:"age"`
	City    string   `json:"city"`
	Team    int      `json:"team"`
	Rank    int      `json:"rank"`
	Score   float64  `json:"score"`
	Active  bool     `json:"active"`
	Owner   owner    `json:"owner"`
	Tags    []string `json:"tags"`
	Address address  `json:"address"`
	Bio     string   `json:"bio"`
}

type address struct {
	Street string `json:"street"`
	Zip    int    `json:"zip"`
}

// owner is a record link in SurrealQL, and a role's name in SQL.
type owner string

func (o owner) MarshalCBOR() ([]byte, error) { return cbor.Marshal(recordID("user", string(o))) }

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func city(n int) string { return "city " + word(n) }

func newDocuments(n int) []document {
	random := seeded()
	prose := newProse(random)
	teams, ranks := random.Perm(n), random.Perm(n)
	docs := make([]document, n)
	for id := range docs {
		docs[id] = document{
			Name:    fmt.Sprintf("person %d", id),
			Email:   fmt.Sprintf("person%d@example.com", id),
			Age:     18 + random.IntN(ages),
			City:    city(random.IntN(cities)),
			Team:    teams[id] / teamSize,
			Rank:    ranks[id],
			Score:   random.Float64(),
			Active:  random.IntN(2) == 0,
			Owner:   recordUser,
			Tags:    strings.Fields(prose(3)),
			Address: address{prose(2) + " street", 10_000 + random.IntN(90_000)},
			Bio:     prose(26),
		}
	}
	return docs
}

// word returns the nth word of the vocabulary: three syllables.
func word(n int) string {
	const consonants, vowels = "bdfgklmnprtvz", "aeiou"
	var letters []byte
	for range 3 {
		letters = append(letters, consonants[n%len(consonants)], vowels[n/len(consonants)%len(vowels)])
		n /= len(consonants) * len(vowels)
	}
	return string(letters)
}

// newProse returns a source of text whose words are as unevenly common as a
// language's.
func newProse(random *rand.Rand) func(words int) string {
	zipf := rand.NewZipf(random, 1.05, 2, vocabulary-1)
	return func(n int) string {
		words := make([]string, n)
		for i := range words {
			words[i] = word(int(zipf.Uint64()))
		}
		return strings.Join(words, " ")
	}
}

// encoded is a document in both wire forms, so that a timed insert spends next
// to nothing on either.
type encoded struct{ cbor, json []byte }

func encodeAll[T any](docs []T) []encoded {
	all := make([]encoded, len(docs))
	for i := range docs {
		all[i] = encoded{must(cbor.Marshal(&docs[i])), must(json.Marshal(&docs[i]))}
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

// insertDocuments inserts what docs returns, under consecutive ids from first.
func insertDocuments(table string, docs func(n int) (first int, docs []encoded)) both {
	return both{
		func(n int) request {
			first, docs := docs(n)
			rows := make([]cbor.RawMessage, len(docs))
			for i, doc := range docs {
				// The first byte of a map of under 23 fields holds their number.
				withID := append(make([]byte, 0, len(doc.cbor)+12), doc.cbor[0]+1, 0x62, 'i', 'd')
				rows[i] = append(append(withID, must(cbor.Marshal(first+i))...), doc.cbor[1:]...)
			}
			return insertRows(table, rows)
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
