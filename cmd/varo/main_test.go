package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"

	"github.com/varodb/varo/auth"
)

// With this variable set, the test binary is the varo command.
const beVaro = "VARO_TEST_BE_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(beVaro) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run runs a command in this process, and returns its standard output.
func run(t *testing.T, input string, args ...string) (string, error) {
	var out bytes.Buffer
	root := newRootCommand()
	root.SetArgs(joinListValues(args))
	root.SetIn(strings.NewReader(input))
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func expectOutput(t *testing.T, want, input string, args ...string) {
	t.Helper()
	if out, err := run(t, input, args...); err != nil || out != want {
		t.Errorf("%v: got %q, %v; want %q", args, out, err, want)
	}
}

func expectError(t *testing.T, part, input string, args ...string) {
	t.Helper()
	if _, err := run(t, input, args...); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%v: got %v, want an error with %q", args, err, part)
	}
}

// process is a running varo start.
type process struct {
	endpoint, password string
	stop, kill         func()
}

func startProcess(t *testing.T, dir string, variables []string, args ...string) process {
	self, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), self, append([]string{"start", "--bind", "127.0.0.1:0"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(variables, beVaro+"=1")
	output, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	check(t, cmd.Start())

	p := process{stop: func() {
		check(t, cmd.Process.Signal(syscall.SIGTERM))
		check(t, cmd.Wait())
	}, kill: func() {
		check(t, cmd.Process.Kill())
		_ = cmd.Wait() // It reports the signal.
	}}
	var seen []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		seen = append(seen, lines.Text())
		if found := regexp.MustCompile(`shown only now: (\w+)`).FindStringSubmatch(lines.Text()); found != nil {
			p.password = found[1]
		}
		if found := regexp.MustCompile(`listening address=(\S+)`).FindStringSubmatch(lines.Text()); found != nil {
			p.endpoint = "--endpoint=ws://" + found[1]
			return p
		}
	}
	t.Fatalf("the server did not start: %q", seen)
	return p
}

func TestDefaultsAreSafeAndDurable(t *testing.T) {
	dir := t.TempDir()
	first := startProcess(t, dir, nil)
	expectOutput(t, "OK\n", "", "is-ready", first.endpoint)
	expectOutput(t, "surrealdb-3.0.2\n", "", "version", first.endpoint)
	expectError(t, "permissions", "CREATE t:1", "sql", first.endpoint)
	expectError(t, "authentication", "CREATE t:1", "sql", first.endpoint, "--user=root", "--pass=root")
	expectOutput(t, "[{ id: t:1 }]\n", "CREATE\nt:1", "sql", first.endpoint, "--user=root", "--pass", first.password)
	first.stop()
	expectError(t, "refused", "", "is-ready", first.endpoint)

	second := startProcess(t, dir, nil)
	defer second.stop()
	if second.password != "" {
		t.Error("a password was printed again")
	}
	expectOutput(t, `[{"id":"t:1"}]`+"\n", "SELECT * FROM t", "sql", second.endpoint, "--json", "-u", "root", "-p", first.password)
}

func TestImportExportAndShell(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "seed.surql"), []byte("CREATE a:1; CREATE b:1; DEFINE DATABASE copy;"), 0o600))
	p := startProcess(t, dir, []string{"SURREAL_USER=me", "SURREAL_PASS=mine", "SURREAL_PATH=memory"}, "--import-file", "seed.surql")
	defer p.stop()
	t.Setenv("SURREAL_USER", "me")
	t.Setenv("SURREAL_PASS", "mine")
	t.Setenv("SURREAL_NAMESPACE", "main")
	t.Setenv("SURREAL_DATABASE", "main")

	file := filepath.Join(dir, "export.surql")
	expectOutput(t, "", "", "export", p.endpoint, "--tables-exclude", "b", file)
	expectError(t, "missing", "", "export", p.endpoint, "--db", "missing", file)
	expectOutput(t, file+": OK\n", "", "validate", file)
	expectOutput(t, "", "", "import", p.endpoint, "--db", "copy", file)
	expectOutput(t, "[true, false]\n", "[a:1.id = a:1, b:1.id = b:1]", "sql", p.endpoint, "--db", "copy")
	expectError(t, "no good", "THROW 'no good';", "import", p.endpoint, "-")
	expectError(t, "1 of 2 statements failed", "RETURN 1; THROW 'no'", "sql", p.endpoint)
	expectError(t, "^", "SELECT FROM", "sql", p.endpoint)
}

func TestValidate(t *testing.T) {
	dir := t.TempDir()
	expectError(t, "no file found", "", "validate", dir)
	check(t, os.WriteFile(filepath.Join(dir, "bad.surql"), []byte("SELECT FROM"), 0o600))
	expectError(t, "bad.surql", "", "validate", dir)
	expectOutput(t, "stdin: OK\n", "RETURN 1", "validate", "--stdin")
}

func TestStartRefusesWhatItCannotHonour(t *testing.T) {
	for args, part := range map[string]string{
		"--strict":                     "unknown flag",
		"--bind=":                      "needs an address",
		"--user me":                    "go together",
		"--web-key key.pem":            "go together",
		"--log loud":                   "--log",
		"--client-ip guess":            "--client-ip",
		"--deny-rpc querry":            "querry",
		"--allow-net=http://a.test":    "not a host",
		"--allow-experimental graphql": "graphql",
		"--http-max-sql-body-size 0":   "positive",
		"--pprof 192.0.2.1:6060":       "loopback",
	} {
		expectError(t, part, "", append([]string{"start", "--bind", "127.0.0.1:0", "memory"}, strings.Fields(args)...)...)
	}
	t.Setenv("SURREAL_UNAUTHENTICATED", "perhaps")
	expectError(t, "SURREAL_UNAUTHENTICATED", "", "start", "--bind", "127.0.0.1:0", "memory")
}

func TestCapabilityFlags(t *testing.T) {
	describe := func(c *auth.Capabilities) string {
		var allowed []string
		for _, probe := range []struct {
			name string
			ok   bool
		}{
			{"script", c.Scripting() == nil}, {"guests", c.Guests()}, {"files", c.Experimental("files")},
			{"math", c.Function("math::abs") == nil}, {"http", c.Function("http::get") == nil},
			{"a.test", c.Target("a.test", "80") == nil}, {"b.test", c.Target("b.test", "80") == nil}, {"rpc", c.RPC("query") == nil},
		} {
			if probe.ok {
				allowed = append(allowed, probe.name)
			}
		}
		return strings.Join(allowed, " ")
	}
	for args, want := range map[string]string{
		"":                                    "math http rpc",
		"-A":                                  "script guests math http a.test b.test rpc",
		"-D":                                  "",
		"-A -D":                               "",
		"-A --deny-guests --deny-net b.test":  "script math http a.test rpc",
		"-D --allow-funcs math --allow-rpc":   "math rpc",
		"--allow-funcs math":                  "math rpc",
		"--deny-funcs --allow-funcs=http":     "http rpc",
		"--deny-funcs http,time":              "math rpc",
		"--allow-net memory":                  "math http a.test b.test rpc",
		"--allow-net a.test memory":           "math http a.test rpc",
		"--allow-net --deny-net":              "math http rpc",
		"--allow-experimental --allow-guests": "guests files math http rpc",
	} {
		var given capabilityFlags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		given.register(flags)
		check(t, flags.Parse(joinListValues(strings.Fields(args))))
		built, err := given.build()
		check(t, err)
		if got := describe(built); got != want {
			t.Errorf("%q allows %q, want %q", args, got, want)
		}
	}
}
