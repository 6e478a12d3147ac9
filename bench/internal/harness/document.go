package harness

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// How many different cities, ages and words the documents have.
const (
	Cities     = 100
	Ages       = 60
	Vocabulary = 20_000
)

// Document is about 400 bytes.
type Document struct {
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

func (o owner) MarshalCBOR() ([]byte, error) {
	return cbor.Marshal(RecordID("user", string(o)))
}

// City returns the name of the nth city.
func City(n int) string { return "city " + Word(n) }

// NewDocument draws the document of person id, without a team or a rank.
func NewDocument(id int, random *rand.Rand, prose func(words int) string) Document {
	return Document{
		Name:    fmt.Sprintf("person %d", id),
		Email:   fmt.Sprintf("person%d@example.com", id),
		Age:     18 + random.IntN(Ages),
		City:    City(random.IntN(Cities)),
		Score:   random.Float64(),
		Active:  random.IntN(2) == 0,
		Owner:   RecordUser,
		Tags:    strings.Fields(prose(3)),
		Address: address{prose(2) + " street", 10_000 + random.IntN(90_000)},
		Bio:     prose(26),
	}
}

// Word returns the nth word of the vocabulary: three syllables.
func Word(n int) string {
	const consonants, vowels = "bdfgklmnprtvz", "aeiou"
	var letters []byte
	for range 3 {
		letters = append(letters, consonants[n%len(consonants)], vowels[n/len(consonants)%len(vowels)])
		n /= len(consonants) * len(vowels)
	}
	return string(letters)
}

// NewProse returns a source of text whose words are as unevenly common as a
// language's.
func NewProse(random *rand.Rand) func(words int) string {
	zipf := rand.NewZipf(random, 1.05, 2, Vocabulary-1)
	return func(n int) string {
		words := make([]string, n)
		for i := range words {
			words[i] = Word(int(zipf.Uint64()))
		}
		return strings.Join(words, " ")
	}
}
