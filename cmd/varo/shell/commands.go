package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/varodb/varo/sdk"
	"github.com/varodb/varo/sql/builtin"
)

type command struct {
	name, short, argument, help string
	run                         func(s *Shell, ctx context.Context, argument string) error
}

func commands() []command {
	return []command{
		{"help", "?", "[FUNCTION]", "Show this help, or a function's", (*Shell).help},
		{"describe", "d", "[TABLE]", "List the tables, or show one's definitions", (*Shell).describeSchema},
		{"format", "f", "table|surql|json", "Choose how results are printed", func(s *Shell, _ context.Context, name string) error {
			return s.Format.Set(name)
		}},
		{"pretty", "", "[on|off]", "Indent SurrealQL and JSON", func(s *Shell, _ context.Context, to string) error {
			return s.toggle("Indentation", &s.Pretty, to)
		}},
		{"timing", "", "[on|off]", "Show how long each input takes", func(s *Shell, _ context.Context, to string) error {
			return s.toggle("Timing", &s.timing, to)
		}},
		{"rows", "", "N", "Show at most N rows of a table; 0 shows all", (*Shell).limitRows},
		{"read", "i", "FILE", "Run the SurrealQL in a file", (*Shell).readFile},
		{"kill", "", "", "End all live queries", func(s *Shell, _ context.Context, _ string) error {
			s.stopLives()
			return nil
		}},
		{"quit", "q", "", "Leave", func(*Shell, context.Context, string) error { return errQuit }},
	}
}

// commandStart takes a dot too, and the words that people try in order to leave.
var commandStart = regexp.MustCompile(`^\s*(?:\\|\.[a-z]|(?:help|quit|exit)\s*;?\s*$)`)

func isCommand(input string) bool { return commandStart.MatchString(input) }

func (s *Shell) command(ctx context.Context, input string) error {
	name, argument, _ := strings.Cut(strings.TrimRight(strings.TrimLeft(strings.TrimSpace(input), `\.`), "; "), " ")
	name, argument = cmp.Or(synonyms[name], name), strings.TrimSpace(argument)
	all := commands()
	at := slices.IndexFunc(all, func(c command) bool { return name == c.name || name != "" && name == c.short })
	if at < 0 {
		return fmt.Errorf(`\%s is not a command; \help lists them`, name)
	}
	if c := all[at]; c.argument == "" && argument != "" || argument == "" && c.argument != "" && c.argument[0] != '[' {
		return fmt.Errorf(`expected \%s %s`, c.name, c.argument)
	}
	return all[at].run(s, ctx, argument)
}

// synonyms are the names of psql and DuckDB.
var synonyms = map[string]string{"exit": "quit", "h": "help", "dt": "describe", "tables": "describe", "schema": "describe", "mode": "format", "timer": "timing"}

const keysHelp = `
  Enter        Run a whole statement, or continue an unfinished one
  Alt-Enter    Start a new line; so does \ before Enter
  Tab          Complete a keyword, function, table or field
  Up, Ctrl-R   Recall or search earlier input
  Ctrl-C       Stop the query, or drop the input, or end all live queries
  Ctrl-D       Leave`

func (s *Shell) help(_ context.Context, function string) error {
	if function != "" {
		f := builtin.Lookup(function)
		if f == nil {
			return fmt.Errorf("%s is not a built-in function", function)
		}
		s.print(s.colored(f.Signature()) + "\n" + f.Doc)
		return nil
	}
	for _, c := range commands() {
		usage := `\` + c.name
		if c.short != "" {
			usage = `\` + c.short + ", " + usage
		}
		s.print(fmt.Sprintf("  %-30s %s", usage+" "+c.argument, c.help))
	}
	s.print(keysHelp)
	return nil
}

// describeSchema prints definitions as the statements that make them.
func (s *Shell) describeSchema(ctx context.Context, table string) error {
	query, vars := "(INFO FOR DB).tables.values()", sdk.Vars{"table": strings.Trim(table, "`")}
	if table != "" {
		query = `LET $own = (INFO FOR DB).tables[$table]; IF !$own { THROW "there is no table " + $table };
			LET $info = INFO FOR TABLE $table; [$own].concat($info.fields.values(), $info.indexes.values(), $info.events.values())`
	}
	definitions, err := sdk.Query[[]string](ctx, s.db, query, vars)
	for _, definition := range definitions {
		s.print(s.colored(printable(definition)) + ";")
	}
	if err == nil && len(definitions) == 0 {
		s.note("There are no tables.")
	}
	return err
}

func (s *Shell) toggle(what string, setting *bool, to string) error {
	if to != "" && to != "on" && to != "off" {
		return errors.New("expected on or off")
	}
	if *setting = to == "on" || to == "" && !*setting; to == "" {
		s.note("%s is %s.", what, map[bool]string{true: "on", false: "off"}[*setting])
	}
	return nil
}

func (s *Shell) limitRows(_ context.Context, count string) error {
	n, err := strconv.Atoi(count)
	if err != nil || n < 0 {
		return errors.New("expected a number of rows")
	}
	s.maxRows = n
	return nil
}

func (s *Shell) readFile(ctx context.Context, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return s.execute(ctx, string(text))
}

func (s *Shell) stopLives() {
	if count := s.lives.stop(); count == 1 {
		s.note("Ended 1 live query.")
	} else {
		s.note("Ended %d live queries.", count)
	}
}
