plan "converge" {
  description = "Change the code until the tests pass and a model of another family approves."
}

input "task" {
  type        = string
  description = "What to change."
}

input "test" {
  type        = command
  description = "The command that must pass, such as \"go test ./...\"."
}

input "coder" {
  type        = list(string)
  default     = ["opus"]
  description = "The route that writes, and its fallbacks."
}

input "reviewer" {
  type        = list(string)
  default     = []
  description = "The routes that review. If empty, the run picks a family that did not write."
}

input "writes" {
  type        = list(string)
  default     = ["**"]
  description = "The paths that may change."
}

input "rounds" {
  type    = number
  default = 4
}

input "min_grade" {
  type    = enum("A", "B", "C", "D")
  default = "B"
}

input "same_family" {
  type        = enum("refuse", "debt")
  default     = "refuse"
  description = "With debt, an author's family reviews when no other can."
}

loop "repair" {
  max   = input.rounds
  until = check.tests.ok && review.qe.ok

  # Two rounds that fail in the very same way. Timings differ on every run of
  # the tests, so they are left out.
  stall = replace(local.feedback, "/[0-9.]+ ?(ms|s|seconds)\\b/", "")

  result = {
    summary = agent.code.output.summary
    files   = local.changed
    coder   = agent.code.model
    grade   = review.qe.grade
    review  = review.qe.report
  }

  state "feedback" {
    initial = ""
    next    = local.feedback
  }

  state "changed" {
    initial = []
    next    = local.changed
  }

  locals {
    status  = agent.code.output.status
    changed = distinct(concat(state.changed, agent.code.files))

    feedback = trimspace(<<-EOT
      %{if pause.question.ok~}
      You asked: ${agent.code.output.summary}
      The answer: ${pause.question.answer}
      %{endif~}
      %{if local.status == "incomplete"~}
      You had not finished. You left this note: ${agent.code.output.summary}
      %{endif~}
      %{if local.status == "done" && length(local.changed) == 0~}
      You said that you were done, but no file has changed.
      %{endif~}
      %{if !check.tests.skipped && !check.tests.ok~}
      `${commandline(input.test)}` failed:
      ${check.tests.log}
      %{endif~}
      %{if !review.qe.skipped~}
      The tests passed, but the review did not:
      ${review.qe.report}
      %{endif~}
    EOT
    )
  }

  agent "code" {
    model  = input.coder
    writes = input.writes
    output = object({ status = enum("done", "needs_input", "incomplete"), summary = string })

    # An agent that only has a question changes nothing. One that claims to be
    # done with nothing to show never gets as far as the tests.
    must_write = false

    prompt = <<-EOT
      ${input.task}

      Make this change in the working directory. Read the code around it first and follow its conventions.
      Keep the change as small as the task allows, and cover new behaviour with tests. `${commandline(input.test)}`
      must pass; never weaken or remove a test to get there. Do not commit.
      %{if state.feedback != ""}
      This is round ${round}, and the work so far is in the working directory. Here is how the last round ended:

      ${state.feedback}
      %{endif}
      Reply with a status and a summary:
      - "done" if all of the task is in place. Say what you changed and why.
      - "needs_input" if only a person can tell you something that you need. The summary is your question.
      - "incomplete" if you had to stop. Say what is left.
    EOT
  }

  pause "question" {
    when    = local.status == "needs_input"
    message = agent.code.output.summary
    answer  = string
  }

  check "tests" {
    when    = local.status == "done" && length(local.changed) > 0
    command = input.test
  }

  review "qe" {
    of          = [agent.code]
    after       = [check.tests]
    model       = input.reviewer
    min_grade   = input.min_grade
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

output "rounds" {
  value = loop.repair.rounds
}

output "result" {
  description = "The coder's summary, the files changed, and the review."
  value       = loop.repair.result
}
