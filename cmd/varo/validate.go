package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"

	"github.com/varodb/varo/sql/syntax"
)

func newValidateCommand() *cobra.Command {
	var fromStdin bool
	cmd := &cobra.Command{
		Use:   "validate [FILE|FOLDER|PATTERN]...",
		Short: "Check the syntax of SurrealQL files",
		Long:  "Check the syntax of SurrealQL files. A folder, by default the current one, stands for the .surql files below it.\nIn a pattern, ** matches any depth of folders.",
		RunE: func(cmd *cobra.Command, patterns []string) error {
			if fromStdin {
				if len(patterns) > 0 {
					return errors.New("give either --stdin or files")
				}
				text, err := io.ReadAll(cmd.InOrStdin())
				if err != nil {
					return err
				}
				return validate(cmd, "stdin", text)
			}
			if len(patterns) == 0 {
				patterns = []string{"."}
			}
			var failures []error
			for _, pattern := range patterns {
				failures = append(failures, validateFiles(cmd, pattern))
			}
			return errors.Join(failures...)
		},
	}
	cmd.Flags().BoolVar(&fromStdin, "stdin", false, "check standard input")
	return cmd
}

func validateFiles(cmd *cobra.Command, pattern string) error {
	roots, err := doublestar.FilepathGlob(pattern)
	if err != nil {
		return fmt.Errorf("%s: %w", pattern, err)
	}
	var outcomes []error
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || path != root && filepath.Ext(path) != ".surql" {
				return err
			}
			text, err := os.ReadFile(path)
			if err == nil {
				err = validate(cmd, path, text)
			}
			outcomes = append(outcomes, err)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(outcomes) == 0 {
		return fmt.Errorf("%s: no file found", pattern)
	}
	return errors.Join(outcomes...)
}

func validate(cmd *cobra.Command, name string, text []byte) error {
	if _, err := syntax.Parse(string(text)); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: OK\n", name)
	return err
}
