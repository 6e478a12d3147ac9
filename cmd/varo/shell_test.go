package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
)

// terminal is varo sql on a pseudo-terminal, and the screen that it draws.
type terminal struct {
	*testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	screen   vt10x.Terminal
}

func openTerminal(t *testing.T, home string, args ...string) *terminal {
	self, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), self, append([]string{"sql"}, args...)...)
	cmd.Env = []string{beVaro + "=1", "HOME=" + home, "TERM=xterm", "INPUTRC=" + os.DevNull}
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 16, Cols: 80})
	check(t, err)
	t.Cleanup(func() { check(t, keyboard.Close()) })
	screen := vt10x.New(vt10x.WithSize(80, 16))
	go func() {
		for in := bufio.NewReader(keyboard); screen.Parse(in) == nil; {
		}
	}()
	return &terminal{t, cmd, keyboard, screen}
}

// press types keys, and waits until the screen's text ends with lines. A * in
// them stands for any part of a line.
func (x *terminal) press(keys string, lines ...string) {
	x.Helper()
	_, err := x.keyboard.WriteString(keys)
	check(x.T, err)
	want := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(strings.Join(lines, "\n")), `\*`, ".*") + `\s*$`)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		shown := regexp.MustCompile(` +\n`).ReplaceAllString(x.screen.String(), "\n")
		if want.MatchString(shown) {
			return
		}
		if time.Now().After(deadline) {
			x.Fatalf("after %q the screen does not end with %q:\n%s", keys, lines, shown)
		}
	}
}

func (x *terminal) leave() {
	x.press("\x04")
	check(x.T, x.cmd.Wait())
}

const (
	prompt     = "main/main>"
	timing     = "(* ms)"
	unfinished = "A semicolon ends *"
)

func TestShellEditsAndRemembers(t *testing.T) {
	home := t.TempDir()
	x := openTerminal(t, home, "--endpoint", "memory")
	x.press("", `Type \help for help.`, prompt)
	x.press("CREATE person:1 SET nickname = 'Zoë',\r", "*'Zoë',", "", unfinished)
	x.press("age = 7\r",
		"│ id       │ age │ nickname │",
		"├──────────┼─────┼──────────┤",
		"│ person:1 │   7 │ Zoë      │",
		"└──────────┴─────┴──────────┘", "(1 row, * ms)", prompt)

	x.press("string::\t", prompt+" string::", "* completions; *")
	x.press("\x15sel\t", prompt+" select")
	x.screen.Lock()
	if row := x.screen.Cursor().Y; x.screen.Cell(len(prompt)+1, row).FG == vt10x.DefaultFG {
		t.Error("a keyword has no color")
	}
	x.screen.Unlock()
	x.press(" string::upp\t(\x1b[D", prompt+" select string::uppercase(")
	x.press("\x05 ) FROM per\t", "uppercase( ) FROM person")
	x.press(strings.Repeat("\x1b[D", len(" ) FROM person"))+"nic\t", "uppercase(nickname ) FROM person")
	x.press("\r", "│ ZOË *", "*", "(1 row, * ms)", prompt)

	x.press("LET $password = 'hunter2'\r", "hunter2'", timing, prompt)
	x.press("$password + '\\u001b[2J'\r", `'hunter2\u001b[2J'`, timing, prompt)
	x.press("\x1b[200~RETURN 1;\rRETURN 2\x1b[201~", prompt+" RETURN 1;", " *RETURN 2")
	x.press("\r", "1", "2", timing, prompt)
	x.press("3\x1b\r+ 4\\\r+ 5\x1b[A\x1b[A\x050", prompt+" 30", " *+ 4", " *+ 5")
	x.press("\r", "39", timing, prompt)
	x.press(strings.Repeat("1", 75)+"22\x1b\r3\x1b[A\x05\x7f", "*12", " *3")
	x.press("\x03", prompt)
	x.press("SELECT * FORM t\r", "*^", prompt)
	x.leave()

	path := filepath.Join(home, historyFileName)
	kept, err := os.ReadFile(path)
	check(t, err)
	info, err := os.Stat(path)
	check(t, err)
	if strings.Contains(string(kept), "hunter2") || info.Mode().Perm() != 0o600 {
		t.Errorf("the history has mode %v and holds %s", info.Mode(), kept)
	}
	x = openTerminal(t, home, "--endpoint", "memory", "--json", "--multi")
	x.press("", prompt)
	x.press("\x1b[A", prompt+" SELECT * FORM t")
	x.press("\x15[1]\r", prompt+" [1]", "", unfinished)
	x.press(";\r", "[1]", "(1 row, * ms)", prompt)
	x.leave()
}

func TestShellFollowsAServer(t *testing.T) {
	p := startProcess(t, t.TempDir(), []string{"SURREAL_USER=me", "SURREAL_PASS=mine", "SURREAL_PATH=memory"})
	defer p.stop()
	other := func(want, query string) { expectOutput(t, want, query, "sql", p.endpoint, "-u", "me", "-p", "mine") }
	x := openTerminal(t, t.TempDir(), p.endpoint, "--user", "me")
	x.press("", "Password:")
	x.press("mine\r", prompt)
	x.press("DEFINE TABLE t; LIVE SELECT * FROM t\r", "u'*'", timing, prompt)
	x.press("half typed", prompt+" half typed")
	other("[]\n", "CREATE t:1 RETURN NONE")
	x.press("", timing, "CREATE t:1 { id: t:1 }", prompt+" half typed")

	x.press("\x15CREATE t:2 RETURN NONE; SLEEP 1h; CREATE t:3\r", "CREATE t:2 { id: t:2 }")
	x.press("\x03", "Stopped. *", prompt)
	x.press("\x03", "Ended 1 live query.", prompt)

	x.press("BEGIN\r", "main/main*>")
	x.press("DELETE t:1\r", "[]", "(0 rows, * ms)", "main/main*>")
	other("[t:1, t:2]\n", "SELECT VALUE id FROM t")
	x.press("COMMIT\r", "COMMIT", timing, prompt)
	other("[t:2]\n", "SELECT VALUE id FROM t")
	x.press("USE DB second\r", "main/second>")
	x.leave()
}

func TestShellInAPipe(t *testing.T) {
	store := "--endpoint=mem://" + t.TempDir()
	expectOutput(t, "NONE\n[]\n", "LET $f = |$n| $n * 2; CREATE t:1 SET n = $f(2) RETURN NONE", "sql", store)
	expectOutput(t, "NONE\n{\"n\":4}\n", "LET $n = t:1.n;\n\\format json\n{ n: $n }\n\\q\nTHROW 'late'", "sql", store)
	expectOutput(t, "'a\\n\\nb'\n", "RETURN 'a\n\\nb'", "sql", store)
	expectOutput(t, "DEFINE TABLE t TYPE ANY SCHEMALESS PERMISSIONS NONE;\n", `\d t`, "sql", store)
	expectError(t, "no table", `\d missing`, "sql", store)
	expectError(t, "line 3", "RETURN 1;\n\\timing on\nSELECT FROM", "sql", store)
	expectError(t, "not a command", `\frobnicate`, "sql", store)
	expectError(t, "inside a transaction", "BEGIN; DELETE t", "sql", store)
	expectError(t, "statements failed", "BEGIN; DELETE t; THROW 'no'; COMMIT", "sql", store)
	expectOutput(t, "4\n", "t:1.n", "sql", store, "-u", "me", "-p", "mine")
	expectError(t, "authentication", "t:1.n", "sql", store, "-u", "me", "-p", "wrong")

	out, err := run(t, "LIVE SELECT n FROM t; UPDATE t SET n = 5; REMOVE TABLE t", "sql", store, "--json")
	if err == nil || !strings.Contains(out, `"record":"t:1","result":{"n":5}}`) {
		t.Errorf("a live query whose table goes printed %s, %v", out, err)
	}
}

func TestShellCompletionScripts(t *testing.T) {
	for _, name := range []string{"bash", "zsh", "fish", "powershell"} {
		if out, err := run(t, "", "completion", name); err != nil || !strings.Contains(out, "__complete") {
			t.Errorf("%s: got %.40q, %v", name, out, err)
		}
	}
	expectOutput(t, "table\nsurql\njson\n:4\n", "", "__complete", "sql", "--format", "")
}

func TestValidateReachesEveryDepth(t *testing.T) {
	dir := t.TempDir()
	deep := filepath.Join(dir, "a", "b", "deep.surql")
	check(t, os.MkdirAll(filepath.Dir(deep), 0o700))
	check(t, os.WriteFile(deep, []byte("RETURN 1"), 0o600))
	expectOutput(t, deep+": OK\n", "", "validate", filepath.Join(dir, "**", "*.surql"))
}
