package perform

import "testing"

func TestWaitMessage(t *testing.T) {
	holder := pathClaim{Run: "first", Stage: "land", Writes: [][]string{{"src/**"}}}
	for _, c := range []struct {
		claim pathClaim
		want  string
	}{
		{pathClaim{Run: "first", Reads: [][]string{{"**"}}}, ""},
		{
			pathClaim{Run: "first", Writes: [][]string{{"link/**"}, {"src/**"}}},
			"waiting for land, which holds some of the same paths through a symbolic link",
		},
		{
			pathClaim{Run: "second", Reads: [][]string{{"**"}}},
			"waiting for land of run first, which holds some of the same paths",
		},
	} {
		if got := c.claim.waitMessage(holder); got != c.want {
			t.Errorf("%v: got %q, want %q", c.claim, got, c.want)
		}
	}
}
