package donegate

// Repository is a folder inside a git work tree, under the git grant: Repository(".").Resolve("HEAD").
type Repository string

// Revision is a commit's full id, and the branch that is checked out unless HEAD is detached.
type Revision struct {
	Commit        string
	CurrentBranch *string
}

// State is how a file differs from a commit.
type State uint8

const (
	Same State = iota
	Modified
	Missing
	Untracked
	Ignored
)

// Entry is a file, by its path from the top of the work tree.
type Entry struct {
	Path  string
	State State
}

// Destination is a place where work may have been pushed.
type Destination struct {
	Remote   string
	URLs     []string
	Upstream *string
}

// Parts are what a clone fetches besides the commit.
type Parts struct{ Submodules, LFS bool }

// Resolve finds the commit of a revision.
func (r Repository) Resolve(revision string) (Revision, error) {
	return ask[Revision](gitResolve, r, revision)
}

// Destinations has each URL of a remote, or with nil those of origin and of the current branch's remotes.
func (r Repository) Destinations(remote *string) ([]Destination, error) {
	return ask[[]Destination](gitDestinations, r, remote)
}

// MissingParts has a sentence for each part of the commit that a clone from the remote would not get.
func (r Repository) MissingParts(remote, commit string, parts Parts) ([]string, error) {
	return ask[[]string](gitMissingParts, r, remote, commit, parts)
}

// RemoteURL is without credentials.
func (r Repository) RemoteURL(remote string) (string, error) {
	return ask[string](gitRemoteURL, r, remote)
}

// RemoteRef asks the remote for the commit at a full name, such as refs/heads/main. It is nil if there is none.
func (r Repository) RemoteRef(remote, name string) (*string, error) {
	return ask[*string](gitRemoteRef, r, remote, name)
}

// RemoteContains says whether commit is tip or an ancestor of it, where tip is what RemoteRef gave for name.
func (r Repository) RemoteContains(remote, name, tip, commit string) (bool, error) {
	return ask[bool](gitRemoteContains, r, remote, name, tip, commit)
}

// Changes is all that is staged, edited or untracked, less the files, folders and globs in ignore.
func (r Repository) Changes(ignore ...string) ([]Entry, error) {
	return ask[[]Entry](gitChanges, r, ignore)
}

// Compare sets a file, folder or glob on disk beside a commit.
func (r Repository) Compare(commit, path string) ([]Entry, error) {
	return ask[[]Entry](gitCompare, r, commit, path)
}

//go:wasmimport donegate:probe/git@1.1.0 resolve
func gitResolve(_, _, _, _, _ uint32)

//go:wasmimport donegate:probe/git@1.1.0 destinations
func gitDestinations(_, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/git@1.1.0 missing-parts
func gitMissingParts(_, _, _, _, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/git@1.1.0 remote-url
func gitRemoteURL(_, _, _, _, _ uint32)

//go:wasmimport donegate:probe/git@1.1.0 remote-ref
func gitRemoteRef(_, _, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/git@1.1.0 remote-contains
func gitRemoteContains(_, _, _, _, _, _, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/git@1.1.0 changes
func gitChanges(_, _, _, _, _ uint32)

//go:wasmimport donegate:probe/git@1.1.0 compare
func gitCompare(_, _, _, _, _, _, _ uint32)
