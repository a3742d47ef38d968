package output

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/lang/diag"
	"dzplan/lint"
)

// The part of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		BaseIDs    map[string]sarifArtifact `json:"originalUriBaseIds,omitempty"`
		ColumnKind string                   `json:"columnKind"`
		Results    []sarifResult            `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID       string       `json:"id"`
		Short    sarifMessage `json:"shortDescription"`
		Full     sarifMessage `json:"fullDescription"`
		Help     sarifMessage `json:"help"`
		Defaults struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     string          `json:"level"`
		Message   sarifMessage    `json:"message"`
		Locations []sarifLocation `json:"locations"`
		Related   []sarifLocation `json:"relatedLocations,omitempty"`
	}
	sarifLocation struct {
		ID       int           `json:"id,omitempty"`
		Physical sarifPhysical `json:"physicalLocation,omitzero"`
		Message  sarifMessage  `json:"message,omitzero"`
	}
	sarifPhysical struct {
		Artifact sarifArtifact `json:"artifactLocation"`
		Region   sarifRegion   `json:"region"`
	}
	sarifArtifact struct {
		URI    string `json:"uri"`
		BaseID string `json:"uriBaseId,omitempty"`
	}
	sarifRegion struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn"`
		EndLine     int `json:"endLine"`
		EndColumn   int `json:"endColumn"`
	}
	sarifMessage struct {
		Text string `json:"text"`
	}
)

const sarifRoot = "%SRCROOT%"

func sarifLogOf(diags diag.List, files *sources, opts Options) sarifLog {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	if opts.Root != "" {
		run.BaseIDs = map[string]sarifArtifact{sarifRoot: {URI: strings.TrimSuffix(fileURI(opts.Root), "/") + "/"}}
	}
	driver := &run.Tool.Driver
	driver.Name = "dzplan"
	driver.Version = opts.Version
	rules := opts.Rules
	if rules == nil {
		rules = lint.Rules()
	}
	for _, r := range rules {
		doc := sarifMessage{r.Doc}
		rule := sarifRule{ID: r.ID, Short: doc, Full: doc, Help: doc}
		if opts.Rules == nil {
			rule.Help.Text += " See " + r.ID + " in dzplan's docs/rules.md."
		}
		rule.Defaults.Level = sarifLevel(r.Severity)
		driver.Rules = append(driver.Rules, rule)
	}
	for _, d := range diags {
		// The rules of a translated format are not in the catalogue.
		if !slices.ContainsFunc(driver.Rules, func(r sarifRule) bool { return r.ID == d.Rule }) {
			doc := sarifMessage{"The plan breaks the rule " + d.Rule + " of its format."}
			rule := sarifRule{ID: d.Rule, Short: doc, Full: doc, Help: doc}
			rule.Defaults.Level = sarifLevel(d.Severity)
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{
			RuleID:    d.Rule,
			RuleIndex: slices.IndexFunc(driver.Rules, func(r sarifRule) bool { return r.ID == d.Rule }),
			Level:     sarifLevel(d.Severity),
			Message:   sarifText(withFix(d.Message, d.Fix)),
			Locations: []sarifLocation{{Physical: sarifPlace(d.Range, files, opts.Root)}},
		}
		for i, related := range d.Related {
			result.Related = append(result.Related,
				sarifLocation{i + 1, sarifPlace(related.Range, files, opts.Root), sarifText(related.Message)})
		}
		run.Results = append(run.Results, result)
	}
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

func sarifLevel(s diag.Severity) string {
	if s == diag.Error {
		return "error"
	}
	return "warning"
}

// sarifText keeps a plan's text from being read as a link, which SARIF writes [so](1).
func sarifText(text string) sarifMessage {
	return sarifMessage{strings.ReplaceAll(text, "](", `\](`)}
}

func sarifPlace(at diag.Range, files *sources, root string) sarifPhysical {
	if at.File == "" {
		return sarifPhysical{}
	}
	path, inside := fromRoot(root, at.File)
	artifact := sarifArtifact{URI: fileURI(path)}
	if inside {
		artifact = sarifArtifact{URI: (&url.URL{Path: path}).String(), BaseID: sarifRoot}
	}
	// A diagnostic's column counts characters, and one may be several code points.
	column := func(p diag.Pos) int {
		line, _ := files.columns(at.File, p.Line)
		before := min(max(p.Column-1, 0), len(line.chars))
		return p.Column + line.codePoints[before] - before
	}
	at = positioned(at)
	return sarifPhysical{artifact, sarifRegion{at.Start.Line, column(at.Start), at.End.Line, column(at.End)}}
}

func fileURI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
