plan "candidate" {
  description = "One attempt at a task in a workspace of its own, tested and reviewed, and not applied."
}

input "task" {
  type = string
}

input "test" {
  type        = command
  description = "The command that must pass."
}

input "coder" {
  type        = list(string)
  default     = ["opus"]
  description = "The route that writes, and its fallbacks."
}

input "writes" {
  type        = list(string)
  default     = ["**"]
  description = "The paths that may change."
}

input "carry" {
  type        = list(string)
  default     = []
  description = "Ignored files that the tests need, such as node_modules/**."
}

input "examples" {
  type        = map(patch)
  default     = {}
  description = "Other attempts to learn from, by file name."
}

input "same_family" {
  type        = enum("refuse", "debt")
  default     = "refuse"
  description = "With debt, an author's family reviews when no other can."
}

workspace "tree" {
  carry = input.carry

  result = {
    finished = local.finished
    status   = agent.code.output.status
    summary  = agent.code.output.summary
    title    = agent.code.output.title
    usd      = agent.code.usd
    tested   = check.tests.ok
    approved = review.qe.ok
    grade    = try(review.qe.grade, "F")
    findings = try(length(review.qe.findings), 0)
    review   = try(review.qe.report, "It was not reviewed.")
  }

  locals {
    finished = agent.code.output.status == "done" && length(agent.code.files) > 0
  }

  agent "code" {
    model      = input.coder
    writes     = input.writes
    must_write = false # an empty attempt is reported as such
    attach     = input.examples
    output     = object({ status = enum("done", "needs_input", "incomplete"), summary = string, title = optional(string, "") })

    prompt = <<-EOT
      ${input.task}

      Make this change in the working directory. Read the code around it first and follow its conventions.
      Keep the change as small as the task allows, and cover new behaviour with tests. `${commandline(input.test)}`
      must pass; never weaken or remove a test to get there. Do not commit.

      You get one attempt, and nobody is there to ask. Reply with the status "done" only if all of the task is in
      place, "needs_input" if it cannot be done without a person's decision, and otherwise "incomplete". In the
      summary, say what you changed and why, or what is missing. As the title, give the subject of a commit message:
      an imperative of at most 60 characters.
    EOT
  }

  check "tests" {
    when    = local.finished
    command = input.test
  }

  review "qe" {
    of          = [agent.code]
    after       = [check.tests]
    same_family = input.same_family
    prompt      = <<-EOT
      The change is meant to do this:

      ${input.task}

      Its tests pass. Does it do all of that, and nothing else? Look for wrong results, unhandled errors and edge
      cases, harm to existing callers, and tests that were weakened or that could not fail.
    EOT
  }
}

invariant "tests_come_first" {
  rule = "every review after fresh check"
}

output "patch" {
  value = workspace.tree.patch
}

output "facts" {
  description = "How the attempt fared."
  value       = merge(workspace.tree.result, { lines = workspace.tree.lines })
}
