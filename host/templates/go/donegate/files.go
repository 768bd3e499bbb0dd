package donegate

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// FileKind is what a path leads to.
type FileKind uint8

const (
	File FileKind = iota
	Folder
	OtherFile
)

// Metadata has no times: evidence goes by content.
type Metadata struct {
	Kind FileKind
	Size uint64
}

// Filter is what a listing leaves out.
type Filter struct {
	// Patterns in the syntax of .gitignore.
	Exclude     []string
	SkipHidden  bool
	SkipIgnored bool
	FilesOnly   bool
}

// Read reads a whole file, under the read grant.
func Read(path string) ([]byte, error) { return ask[[]byte](filesRead, path) }

// ReadRange reads length bytes from offset, or fewer at the end of the file.
func ReadRange(path string, offset, length uint64) ([]byte, error) {
	return ask[[]byte](filesReadRange, path, offset, length)
}

// ReadText reads UTF-8 or UTF-16, with or without a byte order mark. CRLF becomes LF.
func ReadText(path string) (string, error) {
	data, err := Read(path)
	if err != nil {
		return "", err
	}
	for mark, order := range map[string]binary.ByteOrder{"\xFF\xFE": binary.LittleEndian, "\xFE\xFF": binary.BigEndian} {
		if bytes.HasPrefix(data, []byte(mark)) && len(data)%2 == 0 {
			units := make([]uint16, len(data)/2)
			for index := range units {
				units[index] = order.Uint16(data[2*index:])
			}
			data = []byte(string(utf16.Decode(units)))
		}
	}
	if !utf8.Valid(data) {
		return "", &Error{Invalid, path + " is not text; save it as UTF-8"}
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n"), nil
}

// Stat says what a path leads to.
func Stat(path string) (Metadata, error) { return ask[Metadata](filesStat, path) }

// Glob lists the files that match, sorted. As in a shell, * leaves out hidden files.
func Glob(pattern string) ([]string, error) {
	return GlobFiltered(pattern, Filter{SkipHidden: true, FilesOnly: true})
}

// GlobFiltered lists the paths that match, sorted.
func GlobFiltered(pattern string, filter Filter) ([]string, error) {
	return ask[[]string](filesGlob, pattern, filter)
}

//go:wasmimport donegate:probe/files@1.1.0 read
func filesRead(_, _, _ uint32)

//go:wasmimport donegate:probe/files@1.1.0 read-range
func filesReadRange(_, _ uint32, _, _ uint64, _ uint32)

//go:wasmimport donegate:probe/files@1.1.0 stat
func filesStat(_, _, _ uint32)

//go:wasmimport donegate:probe/files@1.1.0 glob
func filesGlob(_, _, _, _, _, _, _, _ uint32)
