plan "review" {
  description = "One review of given texts by a family that did not write them. `dzplan review` runs this."
}

input "subject" {
  type        = map(string)
  description = "What to review: diffs, files or other texts, by title."
}

input "authors" {
  type        = list(string)
  default     = []
  description = "The families that wrote it."
}

input "reviewer" {
  type        = list(string)
  default     = []
  description = "The routes that review. If empty, the run picks a family that did not write."
}

input "prompt" {
  type    = string
  default = ""
}

input "min_grade" {
  type    = enum("A", "B", "C", "D", "E", "F")
  default = "B"
}

input "same_family" {
  type    = enum("refuse", "debt")
  default = "refuse"
}

input "isolated" {
  type        = bool
  default     = true
  description = "If false, the reviewer may also read the working tree."
}

review "qe" {
  subject     = input.subject
  covers      = [] # none of the workspace
  isolated    = input.isolated
  authors     = input.authors
  model       = input.reviewer
  prompt      = input.prompt
  min_grade   = input.min_grade
  same_family = input.same_family
}

invariant "nothing_is_written" {
  rule = "no stage[writes=\"**\"]"
}

output "ok" {
  value = review.qe.ok
}

output "report" {
  value = review.qe.report
}
