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
			if text := os.Getenv(name); text != "" && !f.Changed && err == nil {
				if err = flags.Set(f.Name, text); err != nil {
					err = fmt.Errorf("%s: %w", name, err)
				}
			}
		}
	})
	return err
}

// unusedVariables lists the SURREAL_* variables that no flag reads, besides known.
func unusedVariables(flags *pflag.FlagSet, known ...string) []string {
	flags.VisitAll(func(f *pflag.Flag) { known = append(known, f.Annotations[variableAnnotation]...) })
	var unused []string
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, variablePrefix) && !slices.Contains(known, name) {
			unused = append(unused, name)
		}
	}
	return unused
}
