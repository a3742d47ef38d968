package history

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A journal from elsewhere may set two fields of a fact, so each pair is tried too.
func TestACompactFactLosesNoField(t *testing.T) {
	set := func(field reflect.Value) {
		switch field.Kind() {
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 0, 0))
		default:
			field.SetString("text")
		}
	}
	fields := reflect.TypeFor[Fact]().NumField()
	for i := range fields {
		for j := range fields {
			var f Fact
			set(reflect.ValueOf(&f).Elem().Field(i))
			set(reflect.ValueOf(&f).Elem().Field(j))
			h := History{facts: []compactFact{compact(f)}}
			assert.Equal(t, f, h.Fact(1))
		}
	}
}

func TestTheFactsOfACallAreKeptWithoutACopy(t *testing.T) {
	for _, f := range []Fact{
		{Observed: &Observed{}}, {Started: &Started{}}, {Calling: &Calling{}}, {Replied: &Replied{}},
		{Measured: &Measured{}}, {Called: &Called{}}, {Ended: &Ended{}},
	} {
		f.Stage = "ask"
		_, isCopy := compact(f).body.(*Fact)
		assert.False(t, isCopy, "%+v", f)
	}
}
