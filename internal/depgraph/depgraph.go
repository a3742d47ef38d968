// Package depgraph checks the dependencies among a fanout's items, for lint and the engine.
package depgraph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/spell"
	"dzplan/internal/types"
	"dzplan/internal/values"
)

// A Graph has, for each item's position, the positions of its neighbours.
type Graph struct {
	Needs      [][]int // the items that it waits for
	Dependents [][]int // those that wait for it
}

// Key returns the name by which `needs` refers to an item: its each.key as text,
// or its position if that key is an object or a collection.
func Key(eachKey cty.Value, position int) string {
	if text, err := values.Convert(eachKey, types.String); err == nil && !text.IsNull() {
		return text.AsString()
	}
	return strconv.Itoa(position)
}

// New returns the graph in which the item keys[i] waits for the items needs[i]. It
// refuses an unknown key and a cycle, and takes time linear in the size of its arguments.
func New(keys []string, needs [][]string) (Graph, error) {
	positions := make(map[string]int, len(keys))
	for i, key := range keys {
		positions[key] = i
	}
	g := Graph{Needs: make([][]int, len(keys)), Dependents: make([][]int, len(keys))}
	for i, list := range needs {
		for _, key := range list {
			j, ok := positions[key]
			if !ok {
				return Graph{}, fmt.Errorf("item %q needs %q, and no item has that key; %s", keys[i], key, spell.Hint(key, keys))
			}
			if earlier := g.Dependents[j]; len(earlier) > 0 && earlier[len(earlier)-1] == i {
				continue // listed twice
			}
			g.Needs[i] = append(g.Needs[i], j)
			g.Dependents[j] = append(g.Dependents[j], i)
		}
	}
	if cycle := g.findCycle(); cycle != nil {
		return Graph{}, fmt.Errorf("these items need each other in a cycle: %s", describeCycle(cycle, keys))
	}
	return g, nil
}

// findCycle returns the items of one cycle, or nil. It first removes, again and again, the
// items that wait for no other (Kahn's algorithm). Each item that is left waits for another
// that is left, so a walk along those edges must come back to an item that it has visited.
// If a needs b, b needs c and c needs b, the walk a, b, c, b finds the cycle b, c.
func (g Graph) findCycle() []int {
	waiting := make([]int, len(g.Needs))
	var free []int
	for i, needs := range g.Needs {
		waiting[i] = len(needs)
		if len(needs) == 0 {
			free = append(free, i)
		}
	}
	for ; len(free) > 0; free = free[1:] {
		for _, i := range g.Dependents[free[0]] {
			waiting[i]--
			if waiting[i] == 0 {
				free = append(free, i)
			}
		}
	}
	at := slices.IndexFunc(waiting, func(count int) bool { return count > 0 })
	if at < 0 {
		return nil
	}
	var walk []int
	visited := map[int]bool{}
	for !visited[at] {
		visited[at] = true
		walk = append(walk, at)
		next := slices.IndexFunc(g.Needs[at], func(i int) bool { return waiting[i] > 0 })
		at = g.Needs[at][next]
	}
	return walk[slices.Index(walk, at):]
}

func describeCycle(cycle []int, keys []string) string {
	const most = 10
	var names []string
	for _, i := range cycle[:min(len(cycle), most)] {
		names = append(names, strconv.Quote(keys[i]))
	}
	if len(cycle) > most {
		names = append(names, fmt.Sprintf("%d more", len(cycle)-most))
	}
	return strings.Join(append(names, names[0]), " -> ")
}
