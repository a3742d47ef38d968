package doctorcmd

import (
	"maps"
	"slices"
	"strings"

	"dzplan/internal/policy"
	"dzplan/internal/vendors"
)

// checkReview tells whether some backend can review another's work.
func checkReview(backends []*backendCheck, debtAllowed bool) (c *check, possible bool) {
	var ready, readyAfterLogin []*backendCheck
	families := map[string]bool{}
	for _, b := range backends {
		if b.Ready {
			ready = append(ready, b)
		}
		if family := b.family(); b.Ready && family != vendors.UnknownFamily {
			families[family] = true
		}
		if b.Ready || b.lacksCredential {
			readyAfterLogin = append(readyAfterLogin, b)
		}
	}
	c = &check{Name: "review", Level: levelOK, Found: "cross-family review is not possible"}
	switch {
	case independent(ready):
		c.Found = "cross-family review is possible, among " + strings.Join(slices.Sorted(maps.Keys(families)), ", ")
		return c, true
	case slices.ContainsFunc(ready, servesSeveral):
		c.Found = "cross-family review is possible, if the stages name models of different families on " +
			ready[slices.IndexFunc(ready, servesSeveral)].Name
		return c, true
	case len(readyAfterLogin) == 0:
		c.add(levelError, "no backend is ready, so no model can be called",
			"install or fix one above; until then `dzplan demo` and --mock need none")
	case independent(readyAfterLogin), slices.ContainsFunc(readyAfterLogin, servesSeveral):
		c.Found = "cross-family review may not be possible"
		c.add(levelWarning, "it needs a backend for which no credential was found", "log in as above")
	case debtAllowed:
		c.Found += ", so each review will record a debt, as dzplan.hcl allows"
	default:
		c.add(levelWarning, "there is no second family, so a run will pause at its review",
			"install another family's backend, or pass --allow-same-family-qe to record a debt instead")
	}
	return c, false
}

func servesSeveral(b *backendCheck) bool { return b.Family == vendors.ByModel }

// family returns the family of the backend's default model.
func (c *backendCheck) family() string {
	if servesSeveral(c) {
		return c.families[0]
	}
	return c.Family
}

// independent reports whether two of the backends share no family.
func independent(backends []*backendCheck) bool {
	for i, a := range backends {
		for _, b := range backends[:i] {
			if !policy.WrittenBy(a.families...).Include(policy.WrittenBy(b.families...)) {
				return true
			}
		}
	}
	return false
}
