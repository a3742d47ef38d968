package soundness

import (
	"hash/fnv"
	"math/rand/v2"
)

type random struct{ *rand.Rand }

// newRandom returns a generator of its own for each key. A run draws from one for
// each event, so removing a stage while shrinking leaves the other stages' choices alone.
func newRandom(seed uint64, key string) random {
	h := fnv.New64a()
	h.Write([]byte(key))
	return random{rand.New(rand.NewPCG(seed*0x9e3779b97f4a7c15+1, h.Sum64()))}
}

func (r random) oneIn(n int) bool { return r.IntN(n) == 0 }

func pick[T any](r random, options ...T) T { return options[r.IntN(len(options))] }
