plan "race" {
  description = "Several models attempt one task apart; the best attempt is verified afresh and applied."
}

input "task" {
  type        = string
  description = "What to change."
}

input "test" {
  type        = command
  description = "The command that must pass, such as \"go test ./...\"."
}

input "models" {
  type        = list(string)
  default     = ["claude", "codex", "gemini"]
  description = "A route for each candidate. One that is not installed drops out."
}

input "parallel" {
  type        = number
  default     = 4
  description = "The most candidates at work at once."
}

input "protect" {
  type        = list(string)
  default     = []
  description = "Paths that must not change, such as the tests. A candidate that changes one drops out."
}

input "synthesize" {
  type        = bool
  default     = false
  description = "Whether the first model that answers makes one more candidate out of the others."
}

input "carry" {
  type        = list(string)
  default     = []
  description = "Ignored files that the tests need, such as node_modules/**."
}

input "mode" {
  type    = enum("tree", "commit", "branch")
  default = "tree"
}

input "same_family" {
  type        = enum("refuse", "debt")
  default     = "refuse"
  description = "With debt, an author's family reviews when no other can."
}

locals {
  writes = concat(["**"], [for glob in input.protect : startswith(glob, "!") ? trimprefix(glob, "!") : "!${glob}"])
}

fanout "heat" {
  parallel = input.parallel
  over     = input.models
  join     = "any"
  result   = { name = "${each.key + 1}-${each.value}", patch = call.attempt.outputs.patch, facts = call.attempt.outputs.facts }

  call "attempt" {
    source = "std/candidate"
    inputs = {
      coder       = [each.value]
      task        = input.task
      test        = input.test
      writes      = local.writes
      carry       = input.carry
      same_family = input.same_family
    }
  }
}

locals {
  finishers = [for c in fanout.heat.results : c if c.facts.finished]
}

# A fanout of one item, so that a synthesis which fails or finds no route leaves
# the other candidates standing.
fanout "synthesis" {
  when   = input.synthesize && length(local.finishers) > 1
  over   = ["all"]
  join   = "settled"
  result = { name = "synthesis", patch = call.blend.outputs.patch, facts = call.blend.outputs.facts }

  call "blend" {
    source = "std/candidate"
    inputs = {
      coder       = input.models
      test        = input.test
      writes      = local.writes
      carry       = input.carry
      same_family = input.same_family
      examples    = { for i, c in local.finishers : "attempt-${i + 1}.patch" => c.patch }
      task        = <<-EOT
        ${input.task}

        Others have attempted this, and their patches are attached; none is applied here. Write one better
        change: take the best of each, and mend what their reviewers found.
        %{for i, c in local.finishers}
        attempt-${i + 1}.patch ${c.facts.tested ? "passes" : "fails"} the tests. ${c.facts.review}
        %{endfor}
      EOT
    }
  }
}

locals {
  # The first of these on which two candidates differ decides, and lower is
  # better. A full tie goes to the earlier candidate.
  criteria = ["finishing with a change", "passing the tests", "passing review", "grade", "fewer findings", "fewer lines"]

  scored = [
    for c in concat(fanout.heat.results, try(fanout.synthesis.results, [])) : merge(c, {
      score = [
        c.facts.finished ? 0 : 1,
        c.facts.tested ? 0 : 1,
        c.facts.approved ? 0 : 1,
        index(["A", "B", "C", "D", "E", "F"], c.facts.grade),
        c.facts.findings,
        c.facts.lines,
      ]
    })
  ]
  ranked = sort_by(local.scored, "score")
  winner = local.ranked[0]

  ranking = [
    for place, c in local.ranked : merge(c.facts, {
      name = c.name
      why = place == 0 ? "first" : try(
        [for i, by in local.criteria : "behind ${local.winner.name} on ${by}" if c.score[i] != local.winner.score[i]][0],
        "tied with ${local.winner.name}, which was declared earlier",
      )
    })
  ]
}

gate "worthy" {
  description = "The best candidate finished, and passed its tests and review."
  require     = local.winner.facts.finished && local.winner.facts.tested && local.winner.facts.approved
  message     = <<-EOT
    No candidate finished, passed the tests and passed review.
    %{for c in local.ranking~}
    ${c.name}: ${c.status}, ${c.lines} lines, tests ${c.tested ? "passed" : "did not pass"}. ${c.review}
    %{endfor~}
  EOT
}

# The winner passed in a tree that it had its hands on. This one holds nothing
# but its patch, on the project as it is now.
workspace "verify" {
  after  = [gate.worthy]
  from   = local.winner.patch
  carry  = input.carry
  result = { ok = check.again.ok, log = check.again.log }

  check "again" {
    command = input.test
  }
}

gate "verified" {
  after   = [workspace.verify]
  require = workspace.verify.result.ok
  message = "${local.winner.name} fails the tests on a fresh tree:\n${workspace.verify.result.log}"
}

locals {
  # The subject is the coder's title, or else a summary of one short line, or else the start of the task.
  summary = trimspace(local.winner.facts.summary)
  titles  = compact([trimspace(local.winner.facts.title), try(regex("^.{1,72}$", local.summary), ""), trimspace(input.task)])
  title   = trimspace(split("\n", try(local.titles[0], "Apply the best attempt"))[0])
  subject = length(local.title) <= 72 ? local.title : replace(substr(local.title, 0, 73), "/\\s+\\S*$|\\S$/", "")
  body    = local.summary == local.title ? "" : replace(local.summary, "/(?m)(.{1,72})(?: +|$\\n?)/", "$1\n")
}

apply "land" {
  after   = [gate.verified]
  patch   = local.winner.patch
  mode    = input.mode
  protect = input.protect
  message = trimspace("${trimsuffix(local.subject, ".")}\n\n${local.body}")
}

invariant "only_reviewed_work_lands" {
  rule = "every apply after fresh review"
}

invariant "only_tested_work_lands" {
  rule = "every apply after fresh check"
}

output "winner" {
  value = local.winner.name
}

output "ranking" {
  description = "Every candidate that came to an end, best first, with why it lost."
  value       = local.ranking
}

output "dropped" {
  description = "The candidates that failed or had no route."
  value = concat(
    [for f in fanout.heat.failures : { model = input.models[tonumber(f.key)], reason = f.reason, detail = f.detail }],
    [for f in try(fanout.synthesis.failures, []) : { model = "synthesis", reason = f.reason, detail = f.detail }],
  )
}

output "files" {
  value = apply.land.files
}
