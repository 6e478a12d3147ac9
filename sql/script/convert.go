package script

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/dop251/goja"

	"github.com/varodb/varo/sql/value"
)

// maxExactInt is the largest int that a JavaScript number holds exactly.
const maxExactInt = 1<<53 - 1

// classNames gives the prelude's class for values that JavaScript has no type
// for. The rest of those become an Opaque, which can only be passed back.
var classNames = map[value.Kind]string{
	value.KindRecord: "Record", value.KindDuration: "Duration", value.KindUUID: "Uuid", value.KindFile: "File",
}

func (r *run) allToJS(items []value.Value) []goja.Value {
	out := make([]goja.Value, len(items))
	for i, item := range items {
		out[i] = r.toJS(item)
	}
	return out
}

func (r *run) toJS(v value.Value) goja.Value {
	switch v.Kind() {
	case value.KindNone:
		return goja.Undefined()
	case value.KindNull:
		return goja.Null()
	case value.KindBool:
		return r.vm.ToValue(v.Bool())
	case value.KindInt:
		if v.Int() < -maxExactInt || v.Int() > maxExactInt {
			return r.vm.ToValue(big.NewInt(v.Int()))
		}
		return r.vm.ToValue(v.Int())
	case value.KindFloat, value.KindDecimal:
		return r.vm.ToValue(v.AsFloat())
	case value.KindString, value.KindTable:
		return r.vm.ToValue(v.Str())
	case value.KindDatetime:
		return r.construct("Date", v.Time().UnixMilli())
	case value.KindBytes:
		return r.construct("Uint8Array", r.vm.NewArrayBuffer(bytes.Clone(v.Bytes())))
	case value.KindGeometry:
		return r.toJS(value.GeometryObject(v))
	case value.KindArray, value.KindSet:
		items := make([]any, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = r.toJS(item)
		}
		return r.vm.NewArray(items...)
	case value.KindObject:
		o := r.vm.NewObject()
		for _, f := range v.Fields() {
			// Defined, not assigned, so that __proto__ is a field like any other.
			r.check(o.DefineDataProperty(f.Name, r.toJS(f.Value), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
		}
		return o
	}
	class, ok := classNames[v.Kind()]
	if !ok {
		class = "Opaque"
	}
	o := r.vm.CreateObject(r.classes.Get(class).ToObject(r.vm).Get("prototype").ToObject(r.vm))
	r.wrapped[o] = v
	return o
}

func (r *run) construct(class string, arg any) goja.Value {
	return r.must(r.vm.New(r.classes.Get(class), r.vm.ToValue(arg)))
}

func (r *run) fromJS(v goja.Value) value.Value {
	return (&reader{run: r, remaining: MaxValues}).read(v, 0)
}

// A reader converts one JavaScript value, which may be cyclic or huge.
type reader struct {
	*run
	remaining int64
}

func (r *reader) spend(values int64) {
	if r.remaining -= values; r.remaining < 0 {
		r.check(fmt.Errorf("a value from the script holds more than %d values", MaxValues))
	}
}

func (r *reader) read(v goja.Value, depth int) value.Value {
	if depth > value.MaxDepth {
		r.check(value.ErrTooDeep)
	}
	switch o, isObject := v.(*goja.Object); {
	case isObject:
		return r.readObject(o, depth)
	case v == nil || goja.IsUndefined(v):
		return value.None
	case goja.IsNull(v):
		return value.Null
	}
	switch x := v.Export().(type) {
	case bool:
		return value.Bool(x)
	case int64:
		return value.Int(x)
	case float64:
		return value.Float(x)
	case *big.Int:
		if !x.IsInt64() {
			r.check(errors.New("a BigInt from the script does not fit in an int"))
		}
		return value.Int(x.Int64())
	}
	return value.String(v.String())
}

func (r *reader) readObject(o *goja.Object, depth int) value.Value {
	if v, ok := r.wrapped[o]; ok {
		return v
	}
	switch o.ClassName() {
	case "Function", "AsyncFunction", "GeneratorFunction":
		return value.None
	case "Error":
		panic(o)
	case "Date":
		t, isValid := o.Export().(time.Time)
		v, inRange := value.UnixDatetime(t.Unix(), uint32(t.Nanosecond()))
		if !isValid || !inRange {
			r.check(errors.New("a Date from the script is not a valid datetime"))
		}
		return v
	case "Array":
		length := o.Get("length").ToInteger()
		r.spend(length)
		items := make([]value.Value, length)
		for i := range items {
			items[i] = r.read(o.Get(strconv.Itoa(i)), depth+1)
		}
		return value.Array(items)
	}
	switch o.ExportType() {
	case reflect.TypeFor[[]byte]():
		return value.Bytes(bytes.Clone(o.Export().([]byte)))
	case reflect.TypeFor[goja.ArrayBuffer]():
		return value.Bytes(bytes.Clone(o.Export().(goja.ArrayBuffer).Bytes()))
	}
	names := o.Keys()
	r.spend(int64(len(names)))
	fields := make([]value.Field, len(names))
	for i, name := range names {
		fields[i] = value.Field{Name: name, Value: r.read(o.Get(name), depth+1)}
	}
	return value.ObjectOf(fields...)
}
