package testcmd

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"path/filepath"

	"dzplan/internal/safetext"
	"dzplan/lang/diag"
)

// A tally counts tests.
type tally struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

func count(suites ...suite) (t tally) {
	for _, s := range suites {
		for _, c := range s.cases {
			t.Tests++
			t.Failures += min(len(c.Failures), 1)
			t.Errors += min(len(c.Errors), 1)
		}
	}
	return t
}

type (
	junitReport struct {
		XMLName xml.Name `xml:"testsuites"`
		tally
		Suites []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name string `xml:"name,attr"`
		tally
		Cases []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		File    string        `xml:"file,attr"`
		Line    int           `xml:"line,attr,omitempty"`
		Seconds string        `xml:"time,attr"`
		Failure *junitProblem `xml:"failure"`
		Error   *junitProblem `xml:"error"`
		Trace   string        `xml:"system-out,omitempty"`
	}
	junitProblem struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

func junit(suites []suite) []byte {
	report := junitReport{tally: count(suites...)}
	for _, s := range suites {
		file := filepath.ToSlash(s.file)
		out := junitSuite{Name: file, tally: count(s)}
		for _, c := range s.cases {
			one := junitCase{
				Name: cmp.Or(c.name, file), Class: file, File: file, Line: c.line,
				Seconds: fmt.Sprintf("%.3f", c.took.Seconds()),
				Failure: problemOf(c.Failures), Error: problemOf(c.Errors),
			}
			if one.Failure != nil {
				one.Trace = trace(c.Trace)
			}
			out.Cases = append(out.Cases, one)
		}
		report.Suites = append(report.Suites, out)
	}
	encoded, _ := xml.MarshalIndent(report, "", "  ") // it holds only texts and numbers
	return fmt.Appendf(nil, "%s%s\n", xml.Header, encoded)
}

func problemOf(diags diag.List) *junitProblem {
	if len(diags) == 0 {
		return nil
	}
	return &junitProblem{Message: safetext.Line(diags[0].Message), Text: describe(diags)}
}
