package donegate

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
)

type schema = map[string]any

// objectSchema is the JSON Schema of a struct, whose values are the defaults.
func objectSchema(defaults reflect.Value) schema {
	properties, required := schema{}, []string{}
	for _, field := range reflect.VisibleFields(defaults.Type()) {
		name, flags, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || field.Anonymous || name == "-" {
			continue
		}
		name = cmp.Or(name, field.Name)
		property := typeSchema(field.Type, field.Tag.Get("format"))
		if doc := field.Tag.Get("doc"); doc != "" {
			property["description"] = doc
		}
		if value := defaults.FieldByIndex(field.Index); !value.IsZero() {
			property["default"] = value.Interface()
		} else if !strings.Contains(flags, "omit") && field.Type.Kind() != reflect.Pointer {
			required = append(required, name)
		}
		properties[name] = property
	}
	return schema{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

func typeSchema(t reflect.Type, format string) schema {
	zero := reflect.Zero(t)
	switch kind := t.Kind(); {
	case kind == reflect.String && format != "":
		return schema{"type": "string", "format": format, "minLength": 1}
	case kind == reflect.String:
		return schema{"type": "string"}
	case kind == reflect.Bool:
		return schema{"type": "boolean"}
	case zero.CanInt():
		return schema{"type": "integer"}
	case zero.CanUint():
		return schema{"type": "integer", "minimum": 0}
	case zero.CanFloat():
		return schema{"type": "number"}
	case kind == reflect.Pointer:
		return typeSchema(t.Elem(), format)
	case kind == reflect.Slice:
		return schema{"type": "array", "items": typeSchema(t.Elem(), format)}
	case kind == reflect.Map:
		return schema{"type": "object", "additionalProperties": typeSchema(t.Elem(), format)}
	case kind == reflect.Struct:
		return objectSchema(zero)
	case kind == reflect.Interface:
		return schema{}
	}
	panic(fmt.Sprintf("an option cannot be a %v; use a string, number, bool, slice, map or struct", t))
}
