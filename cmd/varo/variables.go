package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const (
	variablePrefix     = "SURREAL_"
	variableAnnotation = "variable"
	fileSuffix         = "_FILE"
)

// bindVariable lets SURREAL_<name> stand in for a flag.
func bindVariable(flags *pflag.FlagSet, flag, name string) {
	f := flags.Lookup(flag)
	f.Annotations = map[string][]string{variableAnnotation: {variablePrefix + name}}
	f.Usage += " [$" + variablePrefix + name + "]"
}

// bindVariables gives each flag the variable that is named after it.
func bindVariables(flags *pflag.FlagSet, names ...string) {
	for _, flag := range names {
		bindVariable(flags, flag, variableName(flag))
	}
}

func variableName(flag string) string { return strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) }

// applyVariables sets the flags that the command line left out. An empty
// variable counts as unset.
func applyVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		for _, name := range f.Annotations[variableAnnotation] {
			if !f.Changed && err == nil {
				err = applyVariable(flags, f.Name, name)
			}
		}
	})
	return err
}

func applyVariable(flags *pflag.FlagSet, flag, name string) error {
	text, err := readVariable(name)
	if text != "" {
		if err := flags.Set(flag, text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return err
}

// readVariable returns a variable, or the line in the file that <name>_FILE
// names, which keeps a secret out of the environment.
func readVariable(name string) (string, error) {
	text, path := os.Getenv(name), os.Getenv(name+fileSuffix)
	if path == "" {
		return text, nil
	}
	if text != "" {
		return "", fmt.Errorf("set %s or %s, and not both", name, name+fileSuffix)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name+fileSuffix, err)
	}
	if text = strings.TrimRight(string(content), "\r\n"); text == "" {
		return "", fmt.Errorf("%s: %s is empty", name+fileSuffix, path)
	}
	return text, nil
}

// unusedVariables lists the SURREAL_* variables that no flag reads, besides known.
func unusedVariables(flags *pflag.FlagSet, known ...string) []string {
	flags.VisitAll(func(f *pflag.Flag) { known = append(known, f.Annotations[variableAnnotation]...) })
	var unused []string
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, variablePrefix) && !slices.Contains(known, name) && !slices.Contains(known, strings.TrimSuffix(name, fileSuffix)) {
			unused = append(unused, name)
		}
	}
	return unused
}
