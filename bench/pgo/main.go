// Command pgo merges CPU profiles into one for profile-guided builds, and writes
// it to standard output. It keeps only what the compiler reads, so the result
// names no file of the machine that it was taken on.
package main

import (
	"log"
	"os"

	"github.com/google/pprof/profile"
)

func main() {
	if err := merge(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func merge(paths []string) error {
	var profiles []*profile.Profile
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		p, err := profile.ParseData(data)
		if err != nil {
			return err
		}
		p.Mapping = nil
		for _, location := range p.Location {
			location.Mapping, location.Address = nil, 0
		}
		for _, function := range p.Function {
			function.Filename = ""
		}
		profiles = append(profiles, p)
	}
	merged, err := profile.Merge(profiles)
	if err != nil {
		return err
	}
	return merged.Write(os.Stdout)
}
