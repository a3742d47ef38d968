package logic

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A table is a formula of six variables, as a bit for each assignment.
type table = uint64

var columns = []table{0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0, 0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000}

func whereTrue(t table, v int) table  { t &= columns[v]; return t | t>>(1<<v) }
func whereFalse(t table, v int) table { t &^= columns[v]; return t | t<<(1<<v) }

func TestAgreesWithTruthTables(t *testing.T) {
	s, random := NewStore(), rand.New(rand.NewPCG(1, 2))
	var formulas []Formula
	tables, canonical := map[Formula]table{}, map[table]Formula{}
	add := func(f Formula, want table) {
		if known, ok := tables[f]; ok {
			require.Equal(t, known, want, "one formula has two meanings")
			return
		}
		require.NotContains(t, canonical, want, "one meaning has two formulas")
		formulas, tables[f], canonical[want] = append(formulas, f), want, f
	}
	for v, column := range columns {
		add(s.Variable(v/5), column) // only the last is deep
	}
	for range 400 {
		a, b, v := formulas[random.IntN(len(formulas))], formulas[random.IntN(len(formulas))], random.IntN(len(columns))
		ta, tb := tables[a], tables[b]
		add(s.And(a, Not(b)), ta&^tb)
		add(s.Or(a, b, formulas[v]), ta|tb|columns[v])
		add(s.Choose(formulas[v], a, b), columns[v]&ta|tb&^columns[v])
		add(s.Assume(a, formulas[v]), whereTrue(ta, v))
		add(s.Assume(a, Not(formulas[v])), whereFalse(ta, v))
		add(s.Forget(a, 0), whereTrue(ta, 5)|whereFalse(ta, 5))
		require.Equal(t, ta&tb != 0, s.Compatible(a, b))
		require.Equal(t, ta&^tb == 0, s.Proves(a, b))
	}
}

func TestGivesUpOnTheSafeSide(t *testing.T) {
	// In this order of variables, (x1 or y1) and (x2 or y2)... has 2^n nodes.
	const n = 40
	s := NewStore()
	s.stepLimit = 1 << 10
	var variables, pairs []Formula
	for range 2 * n {
		variables = append(variables, s.Variable(0))
	}
	for i := range n {
		pairs = append(pairs, s.Or(variables[i], variables[n+i]))
	}
	all := s.And(pairs...)
	assert.Less(t, len(s.nodes), 100_000)
	for _, v := range variables {
		assert.False(t, s.Proves(all, v))
		assert.False(t, s.Proves(all, Not(v)))
	}
}
