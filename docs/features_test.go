package docs_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/internal/vendors"
	"dzplan/test/testenv"
)

var featureTable = regexp.MustCompile(`(?s)<!-- features -->\n.*<!-- end -->\n`)

func TestReferenceOfFeatures(t *testing.T) {
	headings := []string{"Protocol"}
	for _, f := range vendors.Features {
		headings = append(headings, string(f))
	}
	var m markdown
	m.table(headings...)
	for _, name := range vendors.ProtocolNames() {
		cells := []string{"`" + name + "`"}
		for _, f := range vendors.Features {
			cells = append(cells, map[bool]string{true: "yes"}[vendors.Supports(name, f)])
		}
		m.row(cells...)
	}
	page, err := os.ReadFile("agents.md")
	require.NoError(t, err)
	require.Regexp(t, featureTable, string(page))
	testenv.Golden(t, "agents.md", featureTable.ReplaceAllLiteralString(string(page), "<!-- features -->\n"+m.String()+"\n<!-- end -->\n"))
}
