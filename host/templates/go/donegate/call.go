package donegate

// Calls between the probe and the host, and the memory that they share.

import (
	"reflect"
	"runtime/debug"
	"sync"
	"unsafe"
)

type result[T any] struct {
	_   variant
	Ok  *T
	Err *Error
}

func (r result[T]) get() (T, error) {
	if r.Err != nil {
		return *new(T), r.Err
	}
	return *r.Ok, nil
}

var (
	calling sync.Mutex
	// What only the host points to, kept from the collector until the call is over.
	held [][]uint64
)

// ask calls an import that can fail.
func ask[T any](function any, arguments ...any) (T, error) {
	return receive[result[T]](function, arguments...).get()
}

// receive calls an import whose last parameter says where its answer goes.
func receive[T any](function any, arguments ...any) (answer T) {
	calling.Lock()
	defer release()
	address := allocate(layoutOf(reflect.TypeFor[T]()).size)
	invoke(function, append(arguments, address))
	load(reflect.ValueOf(&answer).Elem(), address)
	return answer
}

// tell calls an import that gives one number, or nothing.
func tell(function any, arguments ...any) []reflect.Value {
	calling.Lock()
	defer release()
	return invoke(function, arguments)
}

// give lays out an export's answer. The instance ends with that call, so it is never released.
func give[T any](answer T) uint32 {
	calling.Lock()
	address := allocate(layoutOf(reflect.TypeFor[T]()).size)
	store(reflect.ValueOf(answer), address)
	kept, held = held, nil
	calling.Unlock()
	return address
}

var kept [][]uint64

func invoke(function any, arguments []any) []reflect.Value {
	var words []uint64
	for _, argument := range arguments {
		words = flatten(words, reflect.ValueOf(argument))
	}
	callee := reflect.ValueOf(function)
	converted := make([]reflect.Value, len(words))
	for index, word := range words {
		converted[index] = reflect.ValueOf(word).Convert(callee.Type().In(index))
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	return callee.Call(converted)
}

func release() {
	held = nil
	calling.Unlock()
}

// allocate gives zeroed memory, aligned for any value.
func allocate(size uint32) uint32 {
	words := make([]uint64, size/8+1)
	held = append(held, words)
	return uint32(uintptr(unsafe.Pointer(&words[0])))
}

// The WASI adapter asks for its stack and its state while Go is starting, and has no heap yet.
var (
	hasHeap   bool
	early     [3 << 13]uint64
	earlyUsed uint32
)

// The collector is off until check has its options.
var gcPercent int

func init() { hasHeap, gcPercent = true, debug.SetGCPercent(-1) }

// No import may be called from here, and so no clock be read. The collector would do that, so it is off whenever
// the host may call this.
//
//go:wasmexport cabi_realloc
func reallocate(old, oldSize, _, size uint32) uint32 {
	if !hasHeap {
		start := earlyUsed
		earlyUsed += size/8 + 1
		return uint32(uintptr(unsafe.Pointer(&early[start:earlyUsed][0])))
	}
	pauseClock(true)
	address := allocate(size)
	pauseClock(false)
	copy(memory(address, size), memory(old, oldSize))
	return address
}

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(bool)
