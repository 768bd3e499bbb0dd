// Checks that a database has run each migration in a folder, and no other.
package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"probe/migrations-applied/donegate"
)

type Options struct {
	Folder   string `json:"folder" format:"path" doc:"Has a file such as 0007_add_index.sql for each migration."`
	Database string `json:"database" doc:"A SQLite file, a database's URL, or env:NAME."`
	Query    string `json:"query" doc:"Gives each version that has run."`
}

// A version has no leading zeros here, so that 0007 in a name is 7 in a table.
var numbered = regexp.MustCompile(`^0*(\d+)`)

func check(options Options) ([]donegate.Finding, error) {
	files, err := migrations(options.Folder)
	if err != nil {
		return nil, err
	}
	table, err := donegate.Query(options.Database, options.Query)
	if err != nil {
		return nil, err
	}
	findings := []donegate.Finding{
		{Name: "migrations", Passed: len(files) > 0, Expected: "at least 1", Observed: fmt.Sprint(len(files))},
	}
	applied := map[string]bool{}
	for _, row := range table.Rows {
		version := versionOf(fmt.Sprint(row[0]))
		applied[version] = true
		if _, ok := files[version]; !ok {
			observed := fmt.Sprintf("%v has run, and has no file", row[0])
			findings = append(findings, donegate.Finding{Name: "known", Expected: "a file for each", Observed: observed})
		}
	}
	for _, version := range slices.Sorted(maps.Keys(files)) {
		if !applied[version] {
			pending := donegate.Finding{Name: "applied", Expected: "it has run", Observed: version + " has not run"}
			findings = append(findings, pending.At(files[version], 0))
		}
	}
	return findings, nil
}

// migrations gives each version's file.
func migrations(folder string) (map[string]string, error) {
	entries, err := os.ReadDir(folder)
	files := map[string]string{}
	for _, entry := range entries {
		if version := versionOf(entry.Name()); version != "" {
			files[version] = folder + "/" + entry.Name()
		}
	}
	return files, err
}

func versionOf(text string) string {
	if match := numbered.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func init() {
	donegate.Export(donegate.Probe[Options]{
		Name:     "migrations-applied",
		Version:  "0.1.0",
		Summary:  "A database has run each migration in a folder, and no other.",
		Defaults: Options{Query: "SELECT version FROM schema_migrations"},
		Needs:    map[string]any{"read": "${folder}/**", "sql": "${database}"},
		Check:    check,
	})
}

func main() {}
