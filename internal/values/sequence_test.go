package values

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
)

func numberedNames(n int) []cty.Value {
	elems := make([]cty.Value, n)
	for i := range elems {
		elems[i] = cty.StringVal(fmt.Sprintf("name-%04d", i))
	}
	return elems
}

// If this fails after an upgrade of cty, adapt storageOf to the new layout.
func TestStorageOfKnowsTheLayoutOfCty(t *testing.T) {
	elems := numberedNames(100)
	var all []cty.Value
	for _, build := range []func([]cty.Value) cty.Value{cty.SetVal, cty.ListVal, cty.TupleVal} {
		v := build(elems)
		id, ok := storageOf(v)
		require.True(t, ok, "the elements of a %s were not found", v.Type().FriendlyName())
		nested, _ := storageOf(cty.ObjectVal(map[string]cty.Value{"a": v}).GetAttr("a"))
		assert.Equal(t, id, nested)
		all = append(all, v, build(elems), build(elems[:99]))
	}

	// Two values with one storage would get each other's answers.
	set := all[0].AsValueSet()
	set.Remove(elems[0])
	set.Add(cty.StringVal("other"))
	all = append(all, cty.SetValFromValueSet(set))
	elems[0] = cty.StringVal("other")
	all = append(all, cty.ListVal(elems), cty.TupleVal(elems))
	seen := map[storage]bool{}
	for i, v := range all {
		id, _ := storageOf(v)
		assert.False(t, seen[id], "value %d has the storage of an earlier one", i)
		seen[id] = true
	}
	runtime.KeepAlive(all)
}

func TestSearchingALongSequenceAgainDoesNotReadItAgain(t *testing.T) {
	elems := numberedNames(1000)
	for _, list := range []cty.Value{cty.SetVal(elems), cty.ListVal(elems), cty.TupleVal(elems)} {
		search := func() {
			position, known := Position(list, elems[700])
			require.True(t, known)
			require.Equal(t, 700, position)
		}
		search()
		assert.Less(t, testing.AllocsPerRun(10, search), 50.0, list.Type().FriendlyName())
	}
}

func TestEverySearchGivesTheSameAnswer(t *testing.T) {
	number := func(text string) cty.Value {
		v, err := ParseNumber(text)
		require.NoError(t, err)
		return v
	}
	one := []cty.Value{cty.NumberIntVal(1)}
	elems := append([]cty.Value{cty.Zero, cty.NumberFloatVal(0.5), cty.ListVal(one), cty.NullVal(cty.String), cty.Zero}, numberedNames(40)...)
	wanted := []cty.Value{cty.Zero.Negate(), number("0.50"), cty.TupleVal(one), cty.NullVal(cty.Number)}
	for want, v := range wanted {
		list := cty.TupleVal(elems)
		for range 3 {
			position, _ := Position(list, v)
			assert.Equal(t, want, position, "%#v", v)
			position, _ = Position(list, cty.StringVal("0"))
			assert.Equal(t, -1, position)
		}
	}
	_, known := Position(cty.TupleVal(append(elems, cty.DynamicVal)), cty.Zero)
	assert.False(t, known)
}

func TestAddingToALongListDoesNotReadItAgain(t *testing.T) {
	list := cty.ListVal(numberedNames(1000))
	more := cty.TupleVal(numberedNames(1))
	allocations := testing.AllocsPerRun(10, func() {
		var err error
		list, err = Concat([]cty.Value{list, more})
		require.NoError(t, err)
		require.Positive(t, Size(list))
	})
	assert.Less(t, allocations, 100.0)
	assert.Equal(t, 1011, list.LengthInt())
	assert.Equal(t, addSize(0, list), Size(list))
}

func TestTwoListsThatAddToTheSameOneStayApart(t *testing.T) {
	add := func(list cty.Value, name string) cty.Value {
		joined, err := Concat([]cty.Value{list, cty.TupleVal([]cty.Value{cty.StringVal(name)})})
		require.NoError(t, err)
		return joined
	}
	shared := add(cty.ListVal(numberedNames(100)), "shared")
	left := add(shared, "left")
	right := add(shared, "right")
	assert.Equal(t, cty.StringVal("left"), add(left, "last").AsValueSlice()[101])
	assert.Equal(t, cty.StringVal("right"), add(right, "last").AsValueSlice()[101])
}
