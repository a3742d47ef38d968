package policy

import "dzplan/internal/glob"

var (
	tests = []string{
		"**/{test,tests,__tests__,spec,testdata}/**", "**/*_{test,spec}.*", "**/*.{test,spec}.*", "**/test_*.*",
		"**/*{Test,Tests}.*", "**/{test,tests}.*", "**/conftest.py",
	}
	ciConfiguration = []string{
		".github/{workflows,actions}/**", ".{ci,circleci,buildkite}/**", ".gitlab-ci.yml", ".travis.yml",
		"azure-pipelines.yml", "bitbucket-pipelines.yml", "**/Jenkinsfile", ".pre-commit-config.yaml",
	}
	plans = []string{"**/*.plan.{hcl,cue,json}", "**/dzplan.{hcl,lock}"}
)

// JudgesWork reports whether a file decides how work is judged, so that a change
// to it is pointed out: a test that existed before, CI configuration or a plan.
func JudgesWork(path string, existed bool) bool {
	return existed && glob.Match(tests, path) || glob.Match(ciConfiguration, path) || glob.Match(plans, path)
}
