package main

import (
	"strings"

	"probe/my-probe/donegate"
)

type Options struct {
	Path string `json:"path" format:"path" doc:"The file to read."`
}

func check(options Options) ([]donegate.Finding, error) {
	text, err := donegate.ReadText(options.Path)
	if err != nil {
		return nil, err
	}
	first, _, _ := strings.Cut(text, "\n")
	heading := donegate.Finding{
		Name:     "heading",
		Passed:   strings.HasPrefix(first, "# "),
		Expected: "a line such as # Title",
		Observed: first,
	}
	return []donegate.Finding{heading.At(options.Path, 1)}, nil
}

// A component runs init, and never main.
func init() {
	donegate.Export(donegate.Probe[Options]{
		Name:    "my-probe",
		Version: "0.1.0",
		Summary: "A Markdown file starts with a heading.",
		Needs:   map[string]any{"read": "${path}"},
		Check:   check,
	})
}

func main() {}
