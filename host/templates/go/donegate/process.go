package donegate

// Command runs outside the sandbox, under the run grant.
type Command struct {
	Argv []string
	// The working folder, from the contract's.
	Dir string
	// Added to the host's environment.
	Env []Pair
}

// Exit has a code or a signal.
type Exit struct {
	_      variant
	Code   *int32
	Signal *int32
}

// Output is what a command came to.
type Output struct {
	Exit   Exit
	Stdout []byte
	Stderr []byte
	// Both streams, in the order that they arrived.
	Merged []byte
	// The middle was dropped, to stay within the host's bound.
	Truncated bool
}

// Checkout is how a throwaway copy differs from the work tree.
type Checkout struct {
	// The revision that Revert is taken back to.
	Base   string
	Revert []string
	// Ignored folders to link into the copy.
	Link []string
}

// HiddenFailure is one that a script passed over, early in a pipe or a list.
type HiddenFailure struct {
	Code  int32
	Place string
}

// Code is the exit code, or the signal's number below zero.
func (o Output) Code() int {
	if o.Exit.Signal != nil {
		return -int(*o.Exit.Signal)
	}
	return int(*o.Exit.Code)
}

// Run runs a command in the contract's folder.
func Run(argv ...string) (Output, error) { return Command{Argv: argv, Dir: "."}.Run() }

// Run runs it with standard input closed.
func (c Command) Run() (Output, error) { return ask[Output](processRun, c) }

// RunInCopy runs it in a copy of the git work tree. That needs the git grant too.
func (c Command) RunInCopy(checkout Checkout) (Output, error) {
	return ask[Output](processRunInCopy, c, checkout)
}

// RunScript is for sh -c SCRIPT, in place or in a copy.
func (c Command) RunScript(checkout *Checkout) (Output, []HiddenFailure, error) {
	answer, err := ask[struct {
		Output Output
		Hidden []HiddenFailure
	}](processRunScript, c, checkout)
	return answer.Output, answer.Hidden, err
}

// Watch puts the files that a command depends on into the evidence, and counts them. No pattern means the work tree.
func Watch(patterns ...string) (uint64, error) { return ask[uint64](processWatch, patterns) }

//go:wasmimport donegate:probe/process@1.1.0 run
func processRun(_, _, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/process@1.1.0 run-in-copy
func processRunInCopy(_, _, _, _, _, _, _, _, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/process@1.1.0 run-script
func processRunScript(_, _, _, _, _, _, _, _, _, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/process@1.1.0 watch
func processWatch(_, _, _ uint32)
