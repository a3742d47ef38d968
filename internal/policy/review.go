package policy

import "slices"

// AllowsSameFamily reports whether an author's family may review, with a debt,
// given the `same_family` of the review and of the project, and the run's flag.
func AllowsSameFamily(review, project string, flag bool) bool {
	return review == "debt" || project == "debt" || flag
}

// Reviewers returns the routes that may review the authors' work, best first.
// Named are the review's own routes, and every is a route to each backend. The
// last resorts are of an author's family, so using one records a debt.
//
// A route that leaves the model to an agent of several vendors comes after the
// other independent ones, and its reply is judged by the model that it names.
func Reviewers[R any](
	named, every []R, modelOf func(R) Authors, authors Authors, allowsSameFamily bool,
) (independent, lastResorts []R) {
	var uncertain, unnamed []R
	candidates := named
	if len(named) == 0 {
		candidates = every
	}
	for _, route := range candidates {
		switch {
		case modelOf(route).chosenByAgent() && len(authors.Families) > 0 && !authors.HasUnknown():
			unnamed = append(unnamed, route)
		case authors.Include(modelOf(route)):
			lastResorts = append(lastResorts, route)
		case len(named) == 0 && authors.MayInclude(modelOf(route)):
			uncertain = append(uncertain, route)
		default:
			independent = append(independent, route)
		}
	}
	independent = slices.Concat(independent, uncertain, unnamed)
	if !allowsSameFamily {
		return independent, nil
	}
	for _, route := range every {
		if len(named) > 0 && authors.Include(modelOf(route)) {
			lastResorts = append(lastResorts, route)
		}
	}
	return independent, lastResorts
}

// A Review is what decides whether a review is shown any file.
type Review struct {
	Isolated  bool
	OwnCovers bool // the plan gives its `covers`
	Since     bool // the plan gives its `since`
	OfReplies bool // `of` names only agents that have no `writes`, and at least one
	Fresh     bool // a `fresh` invariant may rest on it
}

// OfTextsAlone reports whether the review is only of replies. It is then shown
// no diff, and a writer may run beside it.
func (r Review) OfTextsAlone() bool {
	return r.Isolated && r.OfReplies && !r.OwnCovers && !r.Since && !r.Fresh
}
