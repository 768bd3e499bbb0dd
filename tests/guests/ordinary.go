// Does what ordinary Go does. "does" names a function below, and its answer is the one finding.
package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"probe/ordinary/donegate"
)

type Options struct {
	Does string `json:"does"`
	To   string `json:"to,omitempty"`
}

var things = map[string]func(string) (any, error){
	"exists": func(path string) (any, error) {
		_, err := os.Stat(path)
		return err == nil, nil
	},
	"read": read,
	"listing": func(path string) (any, error) {
		entries, err := os.ReadDir(path)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return strings.Join(names, " "), err
	},
	"walk": func(top string) (any, error) {
		var paths []string
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, path)
			}
			return err
		})
		return strings.Join(paths, " "), err
	},
	"write": func(path string) (any, error) {
		if os.WriteFile(path, []byte("changed"), 0o644) == nil {
			return "written", nil
		}
		text, err := read(path)
		return fmt.Sprint("refused, and has ", text), err
	},
	"get": func(url string) (any, error) {
		response, err := http.Get(url)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		return fmt.Sprintf("%d %s %s", response.StatusCode, response.Request.URL, body), err
	},
	"post": func(url string) (any, error) {
		response, err := http.Post(url, "application/json", strings.NewReader(`{"a": 1}`))
		if err != nil {
			return nil, err
		}
		return response.StatusCode, nil
	},
	"modified": func(path string) (any, error) {
		info, err := os.Stat(path)
		return info.ModTime().Unix(), err
	},
	"hurried": func(url string) (any, error) {
		response, err := (&http.Client{Timeout: 100 * time.Millisecond}).Get(url)
		if os.IsTimeout(err) {
			return "timed out", nil
		}
		return response.StatusCode, err
	},
	"dial": func(url string) (any, error) { return (&http.Client{Transport: &http.Transport{}}).Get(url) },
	"zone": func(path string) (any, error) {
		text, err := donegate.ReadText(path)
		zone, zoneErr := time.LoadLocation("Europe/Berlin")
		if err := errors.Join(err, zoneErr); err != nil {
			return nil, err
		}
		day, err := time.ParseInLocation("2 January 2006", text, zone)
		return day.Format(time.RFC3339), err
	},
	// The collector runs many times, and some of those while the host is writing an answer.
	"garbage": func(path string) (any, error) {
		total := 0
		for range 300 {
			paths, globErr := donegate.Glob("heap/*")
			content, readErr := donegate.Read(path)
			if err := errors.Join(globErr, readErr); err != nil {
				return nil, err
			}
			total += len(strings.Join(paths, "")) + strings.Count(string(content), "x")
		}
		return total / 300, nil
	},
	"capabilities": capabilities,
	"nothing":      func(string) (any, error) { return "nothing", nil },
	"crash":        func(words string) (any, error) { panic(words) },
	"crash-aside": func(words string) (any, error) {
		go panic(words)
		select {}
	},
}

func read(path string) (any, error) {
	content, err := os.ReadFile(path)
	return string(content), err
}

// capabilities calls each function of the helper, since each has a layout of its own.
func capabilities(database string) (any, error) {
	var said []string
	var failures []error
	say := func(value any, err error) {
		said, failures = append(said, fmt.Sprint(value)), append(failures, err)
	}
	say(donegate.Stat("a.txt"))
	part, err := donegate.ReadRange("a.txt", 1, 2)
	say(string(part), err)
	table, err := donegate.Query(database, "SELECT ?, ?, ?, ?, ?", 7, 1.5, "é", []byte{1}, nil)
	say(table.Rows, err)

	repository := donegate.Repository(".")
	head, err := repository.Resolve("HEAD")
	say(*head.CurrentBranch, err)
	url, err := repository.RemoteURL("origin")
	say(filepath.Ext(url), err)
	tip, err := repository.RemoteRef("origin", "refs/heads/main")
	say(*tip == head.Commit, err)
	say(repository.RemoteContains("origin", "refs/heads/main", *tip, head.Commit))
	places, err := repository.Destinations(nil)
	say(places[0].Remote, err)
	say(repository.MissingParts("origin", head.Commit, donegate.Parts{Submodules: true}))
	say(repository.Changes("done.toml", "ordinary", database))
	say(repository.Compare(head.Commit, "a.txt"))

	command := donegate.Command{Argv: []string{"cat", "a.txt"}, Dir: "."}
	output, err := command.Run()
	say(fmt.Sprint(output.Code(), " ", string(output.Stdout)), err)
	output, err = command.RunInCopy(donegate.Checkout{Base: "HEAD", Revert: []string{"a.txt"}})
	say(string(output.Merged), err)
	_, hidden, err := donegate.Command{Argv: []string{"sh", "-c", "false | true"}, Dir: "."}.RunScript(nil)
	say(hidden[0].Code, err)
	say(donegate.Watch("a.txt"))
	say(workspace(command))
	say(donegate.Allowed("https://none.example/"), nil)
	return strings.Join(said, "|"), errors.Join(failures...)
}

func workspace(command donegate.Command) (any, error) {
	work, err := donegate.CompareWork(nil)
	if err != nil {
		return nil, err
	}
	donegate.HoldBase()
	before, readErr := donegate.ReadTree(&work.BaseTree, "a.txt", "none")
	edits := []donegate.Edit{{Append: &donegate.Content{Path: "a.txt", Bytes: []byte("!")}}}
	outcome, runErr := donegate.Trial{Command: command, Tree: work.BaseTree, Edits: edits}.Run()
	keepErr := donegate.Remember("key", "note")
	note, recallErr := donegate.Recall("key")
	if err := errors.Join(readErr, runErr, keepErr, recallErr); err != nil {
		return nil, err
	}
	return fmt.Sprintf("%s %v %s %s", *before[0], before[1] == nil, outcome.Output.Stdout, *note), nil
}

func init() {
	donegate.Export(donegate.Probe[Options]{
		Name:    "ordinary",
		Version: "0.1.0",
		Summary: "It does an ordinary thing.",
		Check: func(options Options) ([]donegate.Finding, error) {
			answer, err := things[options.Does](options.To)
			return []donegate.Finding{{Name: options.Does, Passed: true, Observed: fmt.Sprint("<", answer, ">")}}, err
		},
	})
}

func main() {}
