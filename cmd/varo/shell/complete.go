package shell

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/varodb/varo/sdk"
	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/value"
)

// completionPatience is how long Tab waits for the server's schema.
const completionPatience = 2 * time.Second

type candidate struct{ text, kind, description string }

var (
	// lastWord is what a completion replaces. A single colon belongs to a record id.
	lastWord = regexp.MustCompile(`(?:\\|\$|\w+::)*(?:\w+:|\w*)$`)
	// beforeTable matches the text after which a table's name comes.
	beforeTable = regexp.MustCompile(`(?i)(?:\b(?:FROM|INTO|UPDATE|UPSERT|CREATE|ONLY|TABLE|RELATE)\s+|->|<-|^\\(?:d|describe)\s+)$`)
	wordPattern = regexp.MustCompile(`\w+`)
)

// complete returns the word that ends before, and what it may become.
func (s *Shell) complete(ctx context.Context, before, after string) (word string, found []candidate) {
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	word = lastWord.FindString(before)
	lead := strings.TrimSuffix(before, word)
	offer := func(text, kind, description string) {
		if len(text) >= len(word) && strings.EqualFold(text[:len(word)], word) && !strings.ContainsFunc(text, isControl) {
			found = append(found, candidate{text, kind, description})
		}
	}
	offerAll := func(kind string, names []string, write func([]byte, string) []byte) {
		for _, name := range names {
			offer(string(write(nil, name)), kind, "")
		}
	}
	offerFunctions := func() {
		functions := functionsAtDepth(strings.Count(word, "::"))
		for _, name := range slices.Sorted(maps.Keys(functions)) {
			offer(name, "functions", functions[name])
		}
	}
	switch {
	case strings.HasPrefix(word, `\`):
		for _, c := range commands() {
			offer(`\`+c.name, "commands", c.help)
		}
	case lead == `\format `:
		offerAll("formats", Formats, value.AppendName)
	case strings.HasPrefix(word, "$"):
		for _, name := range append(slices.Sorted(maps.Keys(s.variables)), "auth", "session", "token") {
			offer(string(value.AppendName([]byte("$"), name)), "variables", "")
		}
	case strings.HasPrefix(word, "fn::"):
		for _, name := range s.names(ctx, "(INFO FOR DB).functions.keys()", nil) {
			offer("fn::"+name, "functions", "")
		}
	case strings.Contains(word, ":"):
		offerFunctions()
	default:
		isAfterTable := beforeTable.MatchString(lead)
		if isAfterTable || word != "" {
			offerAll("tables", s.tables(ctx), value.AppendIdent)
		}
		if isAfterTable && len(found) > 0 {
			break
		}
		offerAll("fields", s.fieldsIn(ctx, lead+" "+after), value.AppendIdent)
		if word == "" && len(found) > 0 {
			break
		}
		for _, keyword := range keywords {
			if word != "" && word == strings.ToLower(word) {
				keyword = strings.ToLower(keyword)
			}
			offer(keyword, "keywords", "")
		}
		offer("fn::", "functions", "")
		offerFunctions()
	}
	return word, found
}

// functionsAtDepth describes the built-in functions and constants with at most
// depth separators. Deeper ones appear as their family, such as string::.
func functionsAtDepth(depth int) map[string]string {
	described := map[string]string{}
	add := func(name, description string) {
		if parts := strings.SplitAfter(name, "::"); len(parts) > depth+1 {
			name, description = strings.Join(parts[:depth+1], ""), ""
		}
		described[name] = description
	}
	for _, f := range builtin.All() {
		if !f.MethodOnly {
			add(f.Name, f.Doc)
		}
	}
	for _, c := range builtin.Constants() {
		add(c.Name, c.Doc)
	}
	return described
}

// names returns what a query lists, or nothing if the user may not see it.
func (s *Shell) names(ctx context.Context, query string, vars sdk.Vars) []string {
	names, _ := sdk.Query[[]string](ctx, s.db, query, vars)
	return names
}

func (s *Shell) tables(ctx context.Context) []string {
	if s.schema == nil {
		s.schema = map[string][]string{}
		for _, name := range s.names(ctx, "(INFO FOR DB).tables.keys()", nil) {
			s.schema[name] = nil
		}
	}
	return slices.Sorted(maps.Keys(s.schema))
}

// fieldsQuery lists a table's defined fields, and those of its first records.
const fieldsQuery = `(INFO FOR TABLE $table).fields.keys()
	.concat((SELECT VALUE object::keys($this) FROM type::table($table) LIMIT 20).flatten())`

// fieldsIn returns the fields of the tables that text names.
func (s *Shell) fieldsIn(ctx context.Context, text string) (fields []string) {
	words := wordPattern.FindAllString(text, -1)
	for _, table := range s.tables(ctx) {
		if !slices.Contains(words, table) {
			continue
		}
		if s.schema[table] == nil {
			s.schema[table] = s.names(ctx, fieldsQuery, sdk.Vars{"table": table})
		}
		for _, path := range s.schema[table] {
			fields = append(fields, strings.Split(strings.Trim(path, "`"), ".")...)
		}
	}
	slices.Sort(fields)
	return slices.DeleteFunc(slices.Compact(fields), func(name string) bool { return name == "*" })
}
