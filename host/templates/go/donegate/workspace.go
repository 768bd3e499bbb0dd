package donegate

// The work tree beside its base, under the workspace grant. wit/probe.wit describes each field.

// Comparison is how the work differs from its base.
type Comparison struct {
	Base         string
	Source       string
	BaseTree     string
	WorkTree     string
	Folder       string
	Files        []string
	Changes      []Entry
	NewlyIgnored []string
}

// Edit is how a copy differs from the work. Set one field.
type Edit struct {
	_       variant
	Restore *string
	Remove  *string
	Write   *Content
	Append  *Content
	Link    *string
}

// Content is bytes for a file of a copy.
type Content struct {
	Path  string
	Bytes []byte
}

// Trial is a command in an edited copy.
type Trial struct {
	Command  Command
	AsScript bool
	Tree     string
	Edits    []Edit
	Helpers  []Pair
	Reports  *string
}

// Outcome is what a trial came to.
type Outcome struct {
	Output         Output
	HiddenFailures []HiddenFailure
	Copy           string
	Reports        [][]byte
}

// CompareWork sets the work beside the base that the host chooses.
func CompareWork(fallback *string) (Comparison, error) {
	return ask[Comparison](workspaceCompare, fallback)
}

// HoldBase keeps this work from becoming the base, even if the tick is done.
func HoldBase() { tell(workspaceHoldBase) }

// ReadTree reads files of a tree, or with nil of the work. What is not a file there is nil.
func ReadTree(tree *string, paths ...string) ([]*[]byte, error) {
	return ask[[]*[]byte](workspaceRead, tree, paths)
}

// Run runs the trial.
func (t Trial) Run() (Outcome, error) { return ask[Outcome](workspaceRun, t) }

// Remember keeps a note for later ticks, unless the key has one.
func Remember(key, note string) error {
	_, err := ask[none](workspaceRemember, key, note)
	return err
}

// Recall gives a note, or nil.
func Recall(key string) (*string, error) { return ask[*string](workspaceRecall, key) }

//go:wasmimport donegate:probe/workspace@1.1.0 compare
func workspaceCompare(_, _, _, _ uint32)

//go:wasmimport donegate:probe/workspace@1.1.0 hold-base
func workspaceHoldBase()

//go:wasmimport donegate:probe/workspace@1.1.0 read
func workspaceRead(_, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/workspace@1.1.0 run
func workspaceRun(_, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/workspace@1.1.0 remember
func workspaceRemember(_, _, _, _, _ uint32)

//go:wasmimport donegate:probe/workspace@1.1.0 recall
func workspaceRecall(_, _, _ uint32)
