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
  description = "The route that writes, and those that take over if it is unavailable or stalls."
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

locals {
  # For each coder, its route and those after it.
  coders = [for i in range(max(length(input.coder), 1)) : slice(input.coder, i, length(input.coder))]
}

loop "repair" {
  description = "Until the tests and the review pass."
  max         = input.rounds
  until       = check.tests.ok && review.qe.ok

  # Repeats the last round's value only when the last coder has stalled.
  stall = local.stalled && local.next_coder >= length(input.coder) ? round - 1 : round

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

  state "failure" {
    initial = ""
    next    = local.failure
  }

  state "coder" {
    initial = 0
    next    = local.stalled ? local.next_coder : state.coder
  }

  state "findings" {
    initial = []
    next    = distinct(concat(state.findings, local.findings))
  }

  state "answers" {
    initial = ""
    next    = "${state.answers}%{if pause.question.ok}Question: ${local.question}\nAnswer: ${pause.question.answer}\n%{endif}"
  }

  locals {
    status   = agent.code.output.status
    changed  = distinct(concat(state.changed, agent.code.files))
    findings = try(review.qe.findings[*].title, [])

    for_person = [for title in local.findings : title if !review.qe.ok && startswith(lower(title), "needs a person")]
    asks       = local.status == "needs_input" || length(local.for_person) > 0
    question   = local.status == "needs_input" ? agent.code.output.summary : join("\n", local.for_person)

    # How the round failed, without timings and wording, which differ every time.
    failure = jsonencode([
      local.status,
      replace(try(check.tests.log, ""), "/[0-9.]+ ?(ms|s|seconds)\\b/", ""),
      try(review.qe.grade, ""),
      pause.question.ok ? [local.question, pause.question.answer] : [],
    ])
    stalled = length(agent.code.files) == 0 && local.failure == state.failure

    # A fallback may have answered in place of the coder whose turn it was.
    answered   = [for i, route in input.coder : i if i >= state.coder && endswith(":${agent.code.model}", ":${route}")]
    next_coder = try(local.answered[0], state.coder) + 1

    feedback = trimspace(<<-EOT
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
      %{if pause.question.ok~}
      ${local.status == "needs_input" ? "You" : "The reviewer"} asked: ${local.question}
      The answer: ${pause.question.answer}
      %{endif~}
      %{if local.stalled~}
      Another model made no progress on this, and you are taking over. Do not assume that its approach is right.
      %{endif~}
    EOT
    )
  }

  agent "code" {
    model   = local.coders[state.coder]
    session = "coder"
    writes  = input.writes
    output  = object({ status = enum("done", "needs_input", "incomplete"), summary = string })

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
      If a decision is not the coder's to make, put the question in a blocker whose title starts with "Needs a person:".
      %{if length(state.findings) > 0}
      Earlier rounds of this review found the following. Check each, and report it again only if it still stands.
      - ${join("\n- ", state.findings)}
      %{endif}
      %{if state.answers != ""}
      A person has settled these:
      ${state.answers}
      %{endif}
    EOT
  }

  gate "round_left" {
    description = "A round is left to use the answer."
    when        = local.asks
    require     = round < input.rounds
    message     = "The last round ended with a question; start again with its answer, or with more rounds.\n${local.question}"
  }

  pause "question" {
    description = "Puts the coder's or the reviewer's question to you."
    after       = [gate.round_left]
    message     = local.question
    show        = try(review.qe.report, null)
    answer      = string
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
