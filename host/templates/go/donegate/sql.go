package donegate

import (
	"fmt"
	"reflect"
)

// Table is a statement's answer. A value is nil, a bool, an int64, a float64, a string or a []byte.
type Table struct {
	Columns []string
	Rows    [][]any
}

// Named is a parameter that is bound by its name, and not by its place.
type Named struct {
	Name  string
	Value any
}

type sqlValue struct {
	_       variant
	Null    *none
	Boolean *bool
	Integer *int64
	Real    *float64
	Text    *string
	Blob    *[]byte
}

type sqlParameter struct {
	Name  *string
	Value sqlValue
}

type sqlTable struct {
	Columns []string
	Rows    [][]sqlValue
}

// Query runs one read-only statement, under the sql grant.
func Query(database, statement string, parameters ...any) (Table, error) {
	bound := make([]sqlParameter, len(parameters))
	for index, parameter := range parameters {
		if named, ok := parameter.(Named); ok {
			bound[index].Name, parameter = &named.Name, named.Value
		}
		bound[index].Value = toSQL(parameter)
	}
	answer, err := ask[sqlTable](sqlQuery, database, statement, bound)
	table := Table{answer.Columns, make([][]any, len(answer.Rows))}
	for index, row := range answer.Rows {
		for _, value := range row {
			table.Rows[index] = append(table.Rows[index], fromSQL(value))
		}
	}
	return table, err
}

func toSQL(value any) sqlValue {
	switch v := reflect.ValueOf(value); {
	case value == nil:
		return sqlValue{Null: &none{}}
	case v.Kind() == reflect.Bool:
		return sqlValue{Boolean: some(v.Bool())}
	case v.CanInt():
		return sqlValue{Integer: some(v.Int())}
	case v.CanFloat():
		return sqlValue{Real: some(v.Float())}
	case v.Kind() == reflect.String:
		return sqlValue{Text: some(v.String())}
	case v.Type() == reflect.TypeFor[[]byte]():
		return sqlValue{Blob: some(v.Bytes())}
	}
	panic(fmt.Sprintf("a parameter cannot be a %T; use nil, a bool, an int, a float, a string or []byte", value))
}

func fromSQL(value sqlValue) any {
	if value.Null != nil {
		return nil
	}
	_, payload := chosen(reflect.ValueOf(value))
	return payload.Interface()
}

//go:wasmimport donegate:probe/sql@1.1.0 query
func sqlQuery(_, _, _, _, _, _, _ uint32)
