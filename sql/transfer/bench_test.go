package transfer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/varodb/varo/sql/sqltest"
)

// people returns a file that adds count records, perStatement at a time.
func people(count, perStatement int) string {
	var file strings.Builder
	file.WriteString("OPTION IMPORT;\n")
	for i := range count {
		if i%perStatement == 0 {
			file.WriteString("INSERT [ ")
		}
		fmt.Fprintf(&file, "{ active: true, address: { city: 'City %d', zip: '%05d' }, age: %d, email: 'user%d@example.com', id: person:%[4]d, "+
			"joined: d'2024-01-15T10:30:00Z', name: 'Person number %[4]d', score: %[3]d.5f, tags: ['red', 'green'] }, ", i%100, i%99991, i%80, i)
		if (i+1)%perStatement == 0 {
			file.WriteString("];\n")
		}
	}
	return file.String()
}

func BenchmarkImport(b *testing.B) {
	for _, perStatement := range []int{1000, 1} {
		file := people(200_000, perStatement)
		for name, store := range sqltest.Stores(b) {
			b.Run(fmt.Sprintf("%s/%d", name, perStatement), func(b *testing.B) {
				engine := sqltest.Open(b, store)
				b.SetBytes(int64(len(file)))
				b.ReportAllocs()
				for b.Loop() {
					session := sqltest.Root(b, engine, "people")
					if results, err := session.Import(b.Context(), strings.NewReader(file)); err != nil || results != nil {
						b.Fatal(results, err)
					}
					sqltest.Must(b, session, "REMOVE DATABASE people")
				}
			})
		}
	}
}
