// Package donegate makes a function a probe: a struct of options in, findings out.
//
// The os and net/http packages work too, under the check's read and http grants.
package donegate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"runtime/debug"
)

// The contract's folder. From there, the host can tell an absolute path from a relative one.
const workingFolder = "/.donegate/~6/~5/~4/~3/~2/~1/~0"

// Probe is what [Export] takes.
//
// Each field of Options is an option. Its json tag names it, and omitempty or omitzero there lets it be left out.
// Its doc tag describes it. A format tag of path, glob or url has the host keep a variable's value as text.
type Probe[Options any] struct {
	Name    string
	Version string
	// One line on what a pass means.
	Summary string
	// The values of options that are left out.
	Defaults Options
	// Like a contract's allow, with ${name} for an option. It is shown, and grants nothing.
	Needs map[string]any
	// Return a host call's error, wrapped or not, and the check fails or is blocked as it should.
	// Any other error fails it.
	Check func(Options) ([]Finding, error)
}

// Finding is one comparison.
type Finding struct {
	Name     string
	Passed   bool
	Expected string
	Observed string
	Location *Location
}

// Location is a place in a file. Lines and columns count from 1.
type Location struct {
	Path   string
	Line   *uint32
	Column *uint32
}

// At points the finding at a line of a file, or with 0 at the whole file.
func (f Finding) At(path string, line int) Finding {
	f.Location = &Location{Path: path}
	if line > 0 {
		f.Location.Line = some(uint32(line))
	}
	return f
}

// Captured hands a value to the checks that need this one. The probe needs a capture option for that.
func Captured(name, value string) Finding {
	return Finding{Name: "capture." + name, Passed: true, Expected: "a value", Observed: value}
}

// ErrorKind says why there is no answer. NotFound and Invalid fail the check, and the others block it.
type ErrorKind uint8

const (
	Denied ErrorKind = iota
	NotFound
	Invalid
	Unavailable
	TooLarge
)

// Error is what a host call fails with. A probe may return its own.
type Error struct {
	Kind    ErrorKind
	Message string
}

func (e *Error) Error() string { return e.Message }

// Is makes a NotFound error match [fs.ErrNotExist].
func (e *Error) Is(target error) bool { return e.Kind == NotFound && target == fs.ErrNotExist }

// RequestReview leaves the check to a person. It is blocked with this question, whatever the findings say.
func RequestReview(question string) { tell(reviewRequest, question) }

type description struct{ Name, Version, Summary, OptionsSchema string }

var exported struct {
	describe func() description
	check    func(options []byte) ([]Finding, error)
}

// Export makes this the component's probe. Call it from init.
func Export[Options any](probe Probe[Options]) {
	exported.describe = func() description {
		schema := objectSchema(reflect.ValueOf(probe.Defaults))
		if probe.Needs != nil {
			schema["x-needs"] = probe.Needs
		}
		text, err := json.Marshal(schema)
		if err != nil {
			panic(err)
		}
		return description{probe.Name, probe.Version, probe.Summary, string(text)}
	}
	exported.check = func(text []byte) ([]Finding, error) {
		options := probe.Defaults
		if err := json.Unmarshal(text, &options); err != nil {
			return nil, fmt.Errorf("bad options: %w", err)
		}
		return probe.Check(options)
	}
}

//go:wasmexport describe
func describe() uint32 {
	defer reportPanic()
	return give(exported.describe())
}

//go:wasmexport check
func check(start, length uint32) uint32 {
	defer reportPanic()
	options := memory(start, length)
	debug.SetGCPercent(gcPercent)
	if err := os.Chdir(workingFolder); err != nil {
		panic(err)
	}
	findings, err := exported.check(options)
	if err != nil {
		return give(result[[]Finding]{Err: classify(err)})
	}
	return give(result[[]Finding]{Ok: &findings})
}

var usedSocket = func(error) bool { return false }

func classify(err error) *Error {
	var ours *Error
	switch {
	case errors.As(err, &ours):
		return &Error{ours.Kind, err.Error()}
	case usedSocket(err):
		return &Error{Unavailable, "a probe has no sockets, so a client must use donegate.Transport: " + err.Error()}
	case os.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded):
		return &Error{Unavailable, err.Error()}
	case errors.Is(err, fs.ErrNotExist):
		return &Error{NotFound, err.Error()}
	default:
		return &Error{Invalid, err.Error()}
	}
}

func reportPanic() {
	if value := recover(); value != nil {
		debug.PrintStack()
		tell(consoleCrash, fmt.Sprint("panic: ", value))
	}
}

//go:wasmimport donegate:probe/review@1.1.0 request
func reviewRequest(_, _ uint32)

//go:wasmimport donegate:probe/console@1.1.0 crash
func consoleCrash(_, _ uint32)
