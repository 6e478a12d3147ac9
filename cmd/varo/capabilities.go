package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/server"
)

// everything is the value of a list flag that is given without one.
const everything = "*"

// family is a kind of named capability, with its --allow- and --deny- flags.
type family struct {
	flag, variable, what string
	rule                 func(*auth.Capabilities) *auth.Rule
	check                func(name string) error
}

var families = []family{
	{"funcs", "FUNC", "functions, as families or full names", func(c *auth.Capabilities) *auth.Rule { return &c.Functions }, checkFunctionPattern},
	{"net", "NET", "outbound hosts, addresses or CIDR blocks", func(c *auth.Capabilities) *auth.Rule { return &c.Network }, auth.CheckNetworkPattern},
	{"rpc", "RPC", "RPC methods", func(c *auth.Capabilities) *auth.Rule { return &c.Methods }, oneOf(server.MethodNames()...)},
	{"http", "HTTP", "HTTP routes", func(c *auth.Capabilities) *auth.Rule { return &c.Routes }, oneOf(server.RouteNames()...)},
	{"arbitrary-query", "ARBITRARY_QUERY", "queries from guest, record or system users", func(c *auth.Capabilities) *auth.Rule { return &c.Queries }, oneOf("guest", "record", "system")},
	{"experimental", "EXPERIMENTAL", "experimental features", func(c *auth.Capabilities) *auth.Rule { return &c.Experiments }, oneOf("files")},
}

func oneOf(names ...string) func(string) error {
	return func(name string) error {
		if !slices.Contains(names, strings.ToLower(name)) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(names, ", "))
		}
		return nil
	}
}

func checkFunctionPattern(pattern string) error {
	if !regexp.MustCompile(`^\w+(::\w+)*(::\*)?$`).MatchString(pattern) {
		return fmt.Errorf("%q is not a function or a family of them", pattern)
	}
	return nil
}

// verdict is a pair of --allow- and --deny- switches.
type verdict struct{ allow, deny bool }

// or returns the verdict, in which a denial wins, or otherwise if there is none.
func (v verdict) or(otherwise bool) bool { return !v.deny && (v.allow || otherwise) }

type capabilityFlags struct {
	all, scripting, guests verdict
	allow, deny            map[string]*[]string
	folders, bucketFolders []string
}

func (c *capabilityFlags) register(flags *pflag.FlagSet) {
	flags.BoolVarP(&c.all.allow, "allow-all", "A", false, "allow every capability that is not experimental or denied")
	flags.BoolVarP(&c.all.deny, "deny-all", "D", false, "deny every capability that is not allowed")
	flags.BoolVar(&c.scripting.allow, "allow-scripting", false, "allow embedded JavaScript")
	flags.BoolVar(&c.scripting.deny, "deny-scripting", false, "deny embedded JavaScript")
	flags.BoolVar(&c.guests.allow, "allow-guests", false, "allow queries without signing in")
	flags.BoolVar(&c.guests.deny, "deny-guests", false, "deny queries without signing in")
	c.allow, c.deny = map[string]*[]string{}, map[string]*[]string{}
	for verb, lists := range map[string]map[string]*[]string{"allow": c.allow, "deny": c.deny} {
		prefix := "CAPS_" + strings.ToUpper(verb) + "_"
		bindVariable(flags, verb+"-all", prefix+"ALL")
		bindVariable(flags, verb+"-scripting", prefix+"SCRIPT")
		bindVariable(flags, verb+"-guests", prefix+"GUESTS")
		for _, f := range families {
			name := verb + "-" + f.flag
			lists[f.flag] = flags.StringSlice(name, nil, verb+" these "+f.what)
			flags.Lookup(name).NoOptDefVal = everything
			bindVariable(flags, name, prefix+f.variable)
		}
	}
	flags.StringSliceVar(&c.folders, "allow-folder", nil, "folders that analyzers and buckets may use")
	bindVariable(flags, "allow-folder", "FILE_ALLOWLIST")
	flags.StringSliceVar(&c.bucketFolders, "allow-bucket-folder", nil, "more folders, as for --allow-folder")
	bindVariable(flags, "allow-bucket-folder", "BUCKET_FOLDER_ALLOWLIST")
}

// build lets the narrower flag win: a name over its family, a family over all.
func (c *capabilityFlags) build() (*auth.Capabilities, error) {
	built := auth.DefaultCapabilities()
	built.AllowScripting = c.scripting.or(c.all.or(false))
	built.AllowGuests = c.guests.or(c.all.or(false))
	for _, list := range slices.Concat(c.folders, c.bucketFolders) {
		built.Folders = append(built.Folders, filepath.SplitList(list)...)
	}
	built.Folders = slices.DeleteFunc(built.Folders, func(folder string) bool { return folder == "" })
	for _, f := range families {
		rule := f.rule(built)
		var whole verdict
		rule.Allow, whole.allow = splitEverything(*c.allow[f.flag])
		rule.Deny, whole.deny = splitEverything(*c.deny[f.flag])
		for _, name := range slices.Concat(rule.Allow, rule.Deny) {
			if err := f.check(name); err != nil {
				return nil, fmt.Errorf("--allow-%s or --deny-%s: %w", f.flag, f.flag, err)
			}
		}
		// To allow some by name is to allow only those.
		otherwise := rule.Otherwise && len(rule.Allow) == 0
		if rule != &built.Experiments {
			otherwise = c.all.or(otherwise)
		}
		rule.Otherwise = whole.or(otherwise)
	}
	return built, nil
}

func splitEverything(list []string) (names []string, hasEverything bool) {
	for _, name := range list {
		if name = strings.TrimSpace(name); name == everything {
			hasEverything = true
		} else {
			names = append(names, name)
		}
	}
	return names, hasEverything
}

var storeURLPattern = regexp.MustCompile(`^(memory($|[?:])|(mem|rocksdb|surrealkv|tikv|file):|\w+://)`)

// joinListValues rewrites "--allow-net host" as "--allow-net=host". SurrealDB
// takes both, while pflag takes an optional value only after an equals sign.
func joinListValues(args []string) []string {
	var joined []string
	takesList := false
	for i, arg := range args {
		if takesList && !strings.HasPrefix(arg, "-") && !storeURLPattern.MatchString(arg) || i > 0 && setsExportSection(args[i-1], arg) {
			joined[len(joined)-1] += "=" + arg
		} else {
			joined = append(joined, arg)
		}
		takesList = slices.ContainsFunc(families, func(f family) bool { return arg == "--allow-"+f.flag || arg == "--deny-"+f.flag })
	}
	return joined
}
