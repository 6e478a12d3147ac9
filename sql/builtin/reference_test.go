package builtin_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/builtin/similarity"
	"github.com/varodb/varo/sql/script"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

const referencePath = "../../docs/functions.md"

func TestReferenceIsCurrent(t *testing.T) {
	want := reference()
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePath); err != nil || string(got) != want {
		t.Fatalf("docs/functions.md is out of date (%v): run go test ./sql/builtin -run Reference -update", err)
	}
}

const introduction = `# Functions

<!-- Made from the declarations: go test ./sql/builtin -run Reference -update -->

Every built-in function and constant. Each example with an answer runs as a test.
A parameter with ~?~ may be left out, and one with ~...~ repeats. Arguments are
not converted, except that a whole float or decimal serves as an int.

A function with a method name also runs on its first argument:
~string::len('a')~ is ~'a'.len()~.

~http::~ needs ~--allow-net~, ~file::~ needs ~--allow-experimental files~, and
[scripts](#scripts) need ~--allow-scripting~.

%s

## Limits

| What | Limit |
|---|---|
| Text from ~concat~, ~join~, ~repeat~ and ~replace~ | %d bytes |
| An array from ~range~, ~sequence~, ~repeat~, ~concat~, ~combine~, ~windows~ and ~transpose~ | %d values |
| Two texts in an edit distance, Jaro or fuzzy score | a product of lengths of %d |
| An HTTP response | %d bytes |
| A script | %s, calls %d deep, and %d values in its result |
`

const scripts = `
## Scripts

~function($a, $b) { … }~ runs the body of an async JavaScript function in strict
mode. ~arguments~ holds the arguments and ~this~ the current row.

A script's memory is not limited, so one can exhaust the server's. Allow
scripting only where everyone who may send queries is trusted.

| Global | Use |
|---|---|
| ~await surrealdb.query(text, variables?)~ | Runs SurrealQL in the caller's transaction. It also takes a ~new surrealdb.Query(text, variables?)~, which has ~bind(name, value)~. |
| ~await surrealdb.value(text)~ | Evaluates an expression such as ~$user.name~. |
| ~surrealdb.functions.string.len('a')~ | Calls a built-in function. |
| ~await fetch(resource, options?)~ | With ~Request~, ~Response~ and ~Headers~, under the rules of ~--allow-net~. Options are ~method~, ~headers~ and ~body~. |
| ~console~ | Writes to the server's log. |

| SurrealQL | JavaScript |
|---|---|
| NONE, NULL | ~undefined~, ~null~ |
| int, float, decimal | A number; a BigInt for an int past 2^53. A whole number returns as an int. |
| datetime | ~Date~, to the millisecond |
| bytes | ~Uint8Array~ |
| array, set | An array |
| object, geometry | An object |
| record, duration, uuid, file | ~Record(table, key)~, ~Duration(text)~, ~Uuid(text)~, ~File(bucket, key)~ |
| range, regex, closure | An object that can be printed and passed back |

## Differences from SurrealDB 3.0.2

| Function | SurrealDB | Varo |
|---|---|---|
| ~array::every~, ~includes~, ~index_of~ and ~some~ by their full names; ~set::all~ and ~any~; ~object::matches~; ~duration::set_*~; ~mahalanobis~; ~spearman~ | Parse, but do not run | Run |
| ~math::sum~, ~mean~, ~variance~, ~stddev~ | Round floats at each step | Are exact, and round once |
| Ints that overflow in ~math::sum~, ~math::product~ and ~vector::~ | Wrap around | A sum becomes a decimal; the others fail |
| ~math::lerpangle~ | Turns the wrong way when the shorter way is backwards | Ends at ~to~ |
| ~math::log10~ and other elementary functions | The C library's last bit | The nearest float, which for ~log10~ can be one unit away |
| ~vector::similarity::jaccard~ | Counts a number that repeats in the second vector as shared | Compares sets |
| ~string::similarity::sorensen_dice~ | Measures lengths in bytes | In characters |
| ~time::nano~ outside the years 1678 to 2261 | 0 | Fails |
| ~time::floor~, ~ceil~, ~round~ outside those years | Fail | Work |
| ~record::exists~ without the table | Fails | ~false~ |
| ~geo::hash::decode~, ~encoding::cbor::decode~, ~string::is_record~ | Pass over bad or trailing input | Refuse it |
| ~encoding::cbor::encode~ | Writes a float in the fewest bytes | In eight |
| Generated arrays | Limited to 1 MiB | Limited in elements, as above |
| ~api::req::body~, ~api::res::body~ | Read and write flatbuffers; refuse a ~charset~ in Content-Type | Answer 501 for flatbuffers; accept a ~charset~ |
| Buckets | Can share a global backend | Each names ~memory~ or a folder |
`

func reference() string {
	var body strings.Builder
	var links []string
	for _, family := range families() {
		links = append(links, fmt.Sprintf("[%s](#%[1]s)", family.name))
		fmt.Fprintf(&body, "\n## %s\n\n| Function | Method | Result | Example |\n|---|---|---|---|\n", family.name)
		for _, f := range family.members {
			example := code(f.Example.Query)
			if f.Example.Answer != "" {
				example += " → " + code(f.Example.Answer)
			}
			row(&body, code(f.Signature()), methodName(f), f.Doc, example)
		}
	}
	body.WriteString("\n## Constants\n\nTheir names may be in any case.\n\n| Constant | Meaning | Value |\n|---|---|---|\n")
	for _, c := range builtin.Constants() {
		row(&body, code(c.Name), c.Doc, code(c.Value.String()))
	}
	backticks := strings.NewReplacer("~", "`")
	return fmt.Sprintf(backticks.Replace(introduction), strings.Join(links, " · ")+" · [constants](#constants)",
		builtin.MaxGeneratedBytes, builtin.MaxGeneratedItems, similarity.MaxWork, builtin.MaxResponseBytes,
		script.MaxTime, script.MaxCallDepth, script.MaxValues) + body.String() + backticks.Replace(scripts)
}

type family struct {
	name    string
	members []*builtin.Func
}

// families puts the functions that have no prefix first.
func families() []family {
	all := []family{{name: "general"}}
	for _, f := range builtin.All() {
		name, _, prefixed := strings.Cut(f.Name, "::")
		if prefixed && all[len(all)-1].name != name {
			all = append(all, family{name: name})
		}
		into := &all[0]
		if prefixed {
			into = &all[len(all)-1]
		}
		into.members = append(into.members, f)
	}
	return all
}

func methodName(f *builtin.Func) string {
	if name := f.MethodName(); name != "" {
		return code("." + name)
	}
	return ""
}

func code(text string) string { return "`" + text + "`" }

func row(out *strings.Builder, cells ...string) {
	for _, cell := range cells {
		out.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	out.WriteString("|\n")
}
