package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// item has the fields of a record in crud-bench's configuration. PostgreSQL gets
// a typed column for each, as it does there.
type item struct {
	Text        string    `cbor:"text"`
	Name        string    `cbor:"name"`
	Age         int       `cbor:"age"`
	City        string    `cbor:"city"`
	Score       float64   `cbor:"score"`
	Number      int       `cbor:"number"`
	Integer     int       `cbor:"integer"`
	Active      bool      `cbor:"active"`
	CreatedAt   datetime  `cbor:"created_at"`
	HTTPStatus  int       `cbor:"http_status"`
	RequestID   requestID `cbor:"request_id"`
	Status      string    `cbor:"status"`
	Description string    `cbor:"description"`
	Tier        int       `cbor:"tier"`
	Words       string    `cbor:"words"`
	Tags        []string  `cbor:"tags"`
	Geography   geography `cbor:"geography"`
}

type geography struct {
	Code        string `json:"code"`
	Text        string `json:"text"`
	Location    string `json:"location"`
	Description string `json:"description"`
}

type (
	datetime  int64 // Unix seconds.
	requestID [16]byte
)

const datetimeTag, uuidTag = 12, 37

func (d datetime) MarshalCBOR() ([]byte, error) {
	return cbor.Marshal(cbor.Tag{Number: datetimeTag, Content: []int64{int64(d), 0}})
}

func (id requestID) MarshalCBOR() ([]byte, error) {
	return cbor.Marshal(cbor.Tag{Number: uuidTag, Content: id[:]})
}

// itemColumns are PostgreSQL's, in the order of item.columns.
var itemColumns = []struct{ name, kind string }{
	{"id", "bigint"}, {"text", "text"}, {"name", "text"}, {"age", "int"}, {"city", "text"}, {"score", "float8"},
	{"number", "int"}, {"integer", "int"}, {"active", "bool"}, {"created_at", "timestamptz"}, {"http_status", "int"},
	{"request_id", "uuid"}, {"status", "text"}, {"description", "text"}, {"tier", "int"}, {"words", "text"},
	{"tags", "jsonb"}, {"geography", "jsonb"},
}

func (i *item) columns() []any {
	return []any{
		i.Text, i.Name, i.Age, i.City, i.Score, i.Number, i.Integer, i.Active, time.Unix(int64(i.CreatedAt), 0), i.HTTPStatus,
		[16]byte(i.RequestID), i.Status, i.Description, i.Tier, i.Words, jsonOf(i.Tags), jsonOf(i.Geography),
	}
}

func newItem(random *rand.Rand, age int) item {
	oneOf := func(choices string) string { all := strings.Split(choices, ","); return all[random.IntN(len(all))] }
	letters := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = 'a' + byte(random.IntN(26))
		}
		return string(text)
	}
	prose := func(size int, word func() string) string {
		text := word()
		for len(text) < size {
			text += " " + word()
		}
		return text
	}
	common := func() string {
		return oneOf("hello,world,foo,bar,test,search,data,query,index,document,database,performance")
	}
	return item{
		Text: letters(50), Name: letters(20), Age: 1 + random.IntN(100), City: oneOf("London,Paris,Berlin,Tokyo,New York,Sydney,Madrid,Rome,Beijing"),
		Score: 100 * random.Float64(), Number: 1 + random.IntN(5000), Integer: int(random.Int32()), Active: random.IntN(2) == 0,
		CreatedAt: datetime(1_700_000_000 + age), HTTPStatus: []int{200, 201, 400, 404, 500}[random.IntN(5)],
		RequestID: requestID([]byte(letters(16))), Status: oneOf("draft,published,archived"),
		Description: prose(100+random.IntN(300), func() string { return letters(2 + random.IntN(9)) }),
		Tier:        random.IntN(4), Words: prose(100, common),
		Tags:      []string{oneOf("alpha,beta,gamma,delta,epsilon"), oneOf("theta,iota,kappa,lambda,mu"), oneOf("nu,xi,omicron,pi,rho")},
		Geography: geography{letters(3), letters(15), oneOf("Africa,Antarctica,Asia,Europe,North America,South America,Oceania"), prose(100, common)},
	}
}

// itemTable is a table of items, whose ids are their places in the data set.
type itemTable struct {
	name  string
	items []item
	// The items in each wire form, so that a timed write spends little on either.
	encoded [][]byte
	columns [][]any
}

// writtenItems is how many different items the timed writes draw on.
const writtenItems = 10_000

func newItemTable(name string, size int) *itemTable {
	random := seeded()
	t := &itemTable{name: name, items: make([]item, size)}
	for id, age := range random.Perm(size) {
		t.items[id] = newItem(random, age)
	}
	for i := range min(size, writtenItems) {
		t.encoded, t.columns = append(t.encoded, must(cbor.Marshal(&t.items[i]))), append(t.columns, t.items[i].columns())
	}
	return t
}

func (t *itemTable) load() []step {
	var columns []string
	for _, c := range itemColumns {
		columns = append(columns, fmt.Sprintf("%q %s", c.name, c.kind))
	}
	return []step{
		once("DEFINE TABLE "+t.name, fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (id))", t.name, strings.Join(columns, ", "))),
		{requests: batches(len(t.items)), both: both{
			func(n int) request {
				items := batch(t.items, n)
				return withList("INSERT $rows RETURN NONE", "rows", len(items), func(dst []byte, i int) []byte {
					return appendWithID(dst, must(cbor.Marshal(&items[i])), t.name, n*loadRows+i)
				})
			},
			func(n int) request {
				var args []any
				for i, item := range batch(t.items, n) {
					args = append(append(args, n*loadRows+i), item.columns()...)
				}
				return sql(t.insertSQL(len(args)/len(itemColumns)), args...)
			},
		}},
	}
}

// source is the item that a timed write of request n gives to the record id.
func (t *itemTable) source(n, id int) int { return pick(n+id, len(t.encoded)) }

// withRows is a statement whose $rows are what request n writes to ids.
func (t *itemTable) withRows(text string, n int, ids []int) request {
	return withList(text, "rows", len(ids), func(dst []byte, i int) []byte {
		return appendWithID(dst, t.encoded[t.source(n, ids[i])], t.name, ids[i])
	})
}

func (t *itemTable) args(n int, ids []int) []any {
	args := make([]any, 0, len(ids)*len(itemColumns))
	for _, id := range ids {
		args = append(append(args, id), t.columns[t.source(n, id)]...)
	}
	return args
}

// valuesSQL is a list of rows of parameters.
func valuesSQL(rows int) string {
	lists := make([]string, rows)
	for row := range lists {
		cells := make([]string, len(itemColumns))
		for i, c := range itemColumns {
			cells[i] = fmt.Sprintf("$%d::%s", row*len(cells)+i+1, c.kind)
		}
		lists[row] = "(" + strings.Join(cells, ", ") + ")"
	}
	return "VALUES " + strings.Join(lists, ", ")
}

func (t *itemTable) insertSQL(rows int) string {
	return "INSERT INTO " + t.name + " " + valuesSQL(rows)
}

func (t *itemTable) updateSQL(rows int) string {
	var names, sets []string
	for _, c := range itemColumns {
		names, sets = append(names, fmt.Sprintf("%q", c.name)), append(sets, fmt.Sprintf("%q = given.%[1]q", c.name))
	}
	return fmt.Sprintf("UPDATE %s SET %s FROM (%s) given (%s) WHERE %[1]s.id = given.id",
		t.name, strings.Join(sets[1:], ", "), valuesSQL(rows), strings.Join(names, ", "))
}

func (t *itemTable) withIDs(text string, ids []int) request {
	return withList(text, "ids", len(ids), func(dst []byte, i int) []byte { return appendID(dst, t.name, ids[i]) })
}

// where returns the ids of the items that keep accepts.
func (t *itemTable) where(keep func(*item) bool) []int {
	return matching(len(t.items), func(id int) bool { return keep(&t.items[id]) })
}

func (i *item) hasWord(word string) bool { return slices.Contains(strings.Fields(i.Words), word) }
