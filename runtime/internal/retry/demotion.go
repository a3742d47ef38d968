package retry

// A Demotion is a reason to try a route after the others. The zero value is none.
type Demotion struct {
	Level DemotionLevel
	Why   string // follows the route's name in a sentence
}

// DemotionLevel orders demoted routes, lowest first.
type DemotionLevel int

// The levels of demotion.
const (
	NearLimit DemotionLevel = iota + 1
	AtLimit
	FailedCheck
)

// leastDemoted returns the route to take in place of first, which ranks best. It is
// never one that ranks lower, or whose review would be less surely independent.
func (p *Policy) leastDemoted(first *Candidate, a Availability) *Candidate {
	best := first
	for _, c := range p.Candidates {
		isAsGood := p.rank(c) == p.rank(first) && c.lastResort == first.lastResort && (first.MayBeAuthor || !c.MayBeAuthor)
		if isAsGood && c.Demotion.Level < best.Demotion.Level && a.Refusal(c.Route) == nil {
			best = c
		}
	}
	return best
}

// PassedOver returns the open routes that come before the chosen one, but were demoted behind it.
func (p *Policy) PassedOver(chosen *Candidate, a Availability) []*Candidate {
	var passed []*Candidate
	for _, c := range p.Candidates {
		if c == chosen {
			break
		}
		if c.Demotion.Level > chosen.Demotion.Level && p.rank(c) == p.rank(chosen) && a.Refusal(c.Route) == nil {
			passed = append(passed, c)
		}
	}
	return passed
}
