package donegate

// Values as the component model's canonical ABI lays them out.
//
// A struct is a record or a tuple, so the order of its fields is the WIT's. A pointer is an option, and a uint8 an
// enum. A struct that starts with variant has a pointer for each case, of which one is set.

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

type variant struct{}

type none = struct{}

func some[T any](value T) *T { return &value }

// cases gives the payloads of an option or a variant, and nil for any other type.
func cases(t reflect.Type) []reflect.Type {
	if t.Kind() == reflect.Pointer {
		return []reflect.Type{reflect.TypeFor[none](), t.Elem()}
	}
	if t.Kind() != reflect.Struct || t.NumField() == 0 || t.Field(0).Type != reflect.TypeFor[variant]() {
		return nil
	}
	var payloads []reflect.Type
	for index := 1; index < t.NumField(); index++ {
		payloads = append(payloads, t.Field(index).Type.Elem())
	}
	return payloads
}

type layout struct {
	size, align uint32
	// Of each field of a record, or of a variant's payload.
	offsets   []uint32
	isVariant bool
}

var layouts = map[reflect.Type]layout{}

func layoutOf(t reflect.Type) layout {
	known, ok := layouts[t]
	if !ok {
		known = measure(t)
		known.size = alignUp(known.size, known.align)
		layouts[t] = known
	}
	return known
}

func measure(t reflect.Type) layout {
	whole := layout{align: 1}
	switch payloads := cases(t); {
	case payloads != nil:
		for _, payload := range payloads {
			whole.size, whole.align = max(whole.size, layoutOf(payload).size), max(whole.align, layoutOf(payload).align)
		}
		return layout{whole.align + whole.size, whole.align, []uint32{whole.align}, true}
	case t.Kind() == reflect.Struct:
		for index := range t.NumField() {
			field := layoutOf(t.Field(index).Type)
			offset := alignUp(whole.size, field.align)
			whole = layout{offset + field.size, max(whole.align, field.align), append(whole.offsets, offset), false}
		}
		return whole
	case t.Kind() == reflect.String || t.Kind() == reflect.Slice:
		return layout{size: 8, align: 4}
	default:
		return layout{size: uint32(t.Size()), align: uint32(t.Size())}
	}
}

func alignUp(offset, align uint32) uint32 { return (offset + align - 1) / align * align }

func pointer(address uint32) unsafe.Pointer { return unsafe.Add(nil, address) }

func memory(address, length uint32) []byte {
	if length == 0 {
		return []byte{}
	}
	return unsafe.Slice((*byte)(pointer(address)), length)
}

// load sets v to the value at an address.
func load(v reflect.Value, address uint32) {
	switch shape := layoutOf(v.Type()); {
	case shape.isVariant:
		index := int(memory(address, 1)[0])
		if v.Kind() == reflect.Struct {
			v = v.Field(index + 1)
		} else if index == 0 {
			return
		}
		v.Set(reflect.New(v.Type().Elem()))
		load(v.Elem(), address+shape.offsets[0])
	case v.Kind() == reflect.Struct:
		for index, offset := range shape.offsets {
			load(v.Field(index), address+offset)
		}
	case v.Kind() == reflect.String || v.Kind() == reflect.Slice:
		span := (*[2]uint32)(pointer(address))
		loadList(v, span[0], span[1])
	default:
		v.Set(reflect.NewAt(v.Type(), pointer(address)).Elem())
	}
}

func loadList(v reflect.Value, start, length uint32) {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(string(memory(start, length)))
	case v.Type() == reflect.TypeFor[[]byte]():
		// The collector is off during a call, and this copy is what lets it catch up.
		v.SetBytes(slices.Clone(memory(start, length)))
	default:
		v.Set(reflect.MakeSlice(v.Type(), int(length), int(length)))
		for index := range length {
			load(v.Index(int(index)), start+index*layoutOf(v.Type().Elem()).size)
		}
	}
}

// store writes v at an address whose bytes are zero.
func store(v reflect.Value, address uint32) {
	switch shape := layoutOf(v.Type()); {
	case shape.isVariant:
		if index, payload := chosen(v); payload.IsValid() {
			memory(address, 1)[0] = byte(index)
			store(payload, address+shape.offsets[0])
		}
	case v.Kind() == reflect.Struct:
		for index, offset := range shape.offsets {
			store(v.Field(index), address+offset)
		}
	case v.Kind() == reflect.String || v.Kind() == reflect.Slice:
		*(*[2]uint32)(pointer(address)) = storeList(v)
	default:
		reflect.NewAt(v.Type(), pointer(address)).Elem().Set(v)
	}
}

// storeList gives the start and the length of a copy.
func storeList(v reflect.Value) [2]uint32 {
	if v.Kind() == reflect.String {
		// The host traps on a string that is not UTF-8, and a Go string need not be.
		v = reflect.ValueOf([]byte(strings.ToValidUTF8(v.String(), "\uFFFD")))
	}
	length, size := uint32(v.Len()), layoutOf(v.Type().Elem()).size
	start := allocate(length * size)
	if bytes, ok := v.Interface().([]byte); ok {
		copy(memory(start, length), bytes)
		return [2]uint32{start, length}
	}
	for index := range length {
		store(v.Index(int(index)), start+index*size)
	}
	return [2]uint32{start, length}
}

// chosen gives the case of an option or a variant, and its payload if it has one.
func chosen(v reflect.Value) (int, reflect.Value) {
	if v.Kind() == reflect.Pointer {
		return 1, v.Elem()
	}
	for index := 1; index < v.NumField(); index++ {
		if !v.Field(index).IsNil() {
			return index - 1, v.Field(index).Elem()
		}
	}
	panic("an empty " + v.Type().Name())
}

// flatten adds v to a call's arguments. In this WIT, only an option is ever flattened with cases.
func flatten(words []uint64, v reflect.Value) []uint64 {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return flatten(append(words, 0), reflect.Zero(v.Type().Elem()))
		}
		return flatten(append(words, 1), v.Elem())
	case reflect.Struct:
		for index := range v.NumField() {
			words = flatten(words, v.Field(index))
		}
		return words
	case reflect.String, reflect.Slice:
		span := storeList(v)
		return append(words, uint64(span[0]), uint64(span[1]))
	case reflect.Bool:
		if v.Bool() {
			return append(words, 1)
		}
		return append(words, 0)
	default:
		return append(words, v.Uint())
	}
}
