plan "delegate" {
  description = "Have a planner write a plan within limits, run it, then test and review the result."
}

input "goal" {
  type        = string
  description = "What to achieve."
}

input "test" {
  type        = command
  description = "The command that must pass, such as \"go test ./...\". The plan may run it too."
}

input "writes" {
  type        = list(string)
  default     = ["**"]
  description = "The paths that may change."
}

input "calls" {
  type        = number
  default     = 20
  description = "The most model calls that the plan may make. Planning and the final review take up to 6 more."
}

input "planner" {
  type        = list(string)
  default     = ["opus"]
  description = "The route that writes the plan, and those to fall back on."
}

input "models" {
  type        = list(string)
  default     = ["opus", "sonnet"]
  description = "The routes that the plan may use. Leave a family out, for the final review."
}

input "commands" {
  type        = list(list(string))
  default     = []
  description = "The commands that the plan may run besides the test."
}

input "ask" {
  type        = bool
  default     = true
  description = "Whether to show you the plan and wait for your approval before it runs."
}

input "reviewer" {
  type        = list(string)
  default     = []
  description = "The routes that review. If empty, the run picks a family that did not write."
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

agent "planner" {
  model  = input.planner
  output = plan
  prompt = <<-EOT
    Plan how to achieve this in the working directory:

    ${input.goal}

    Read the code first. Use as few stages as the work needs, and give each agent all that it must know in its prompt.
    `${commandline(input.test)}` must pass at the end, so run it in a loop that repairs what fails.
    After your plan, the tests run once more and another model reviews the whole change.
  EOT
}

pause "approve" {
  description = "Shows you the plan before it runs."
  when        = input.ask
  message     = "Run this plan?"
  show        = [agent.planner.output, agent.planner.preview]
}

gate "approved" {
  require = pause.approve.skipped || pause.approve.ok
  message = "The plan was declined, and nothing has changed."
}

call "work" {
  after    = [gate.approved]
  plan     = agent.planner.output
  models   = input.models
  writes   = input.writes
  commands = concat([input.test], input.commands)

  budget {
    calls = input.calls
  }
}

check "final_tests" {
  after   = [call.work]
  command = input.test
}

review "final_review" {
  of          = [call.work]
  after       = [check.final_tests]
  model       = input.reviewer
  min_grade   = input.min_grade
  same_family = input.same_family
  prompt      = <<-EOT
    The change is meant to achieve this:

    ${input.goal}

    Its tests pass. Does it do all of that, and nothing else? Look for wrong results, unhandled errors and edge
    cases, harm to existing callers, and tests that were weakened or that could not fail.
  EOT
}

gate "accepted" {
  require = check.final_tests.ok && review.final_review.ok
  message = try(review.final_review.report, "`${commandline(input.test)}` failed:\n${check.final_tests.log}", "")
}

invariant "tests_come_first" {
  rule = "every review[name=final_review] after fresh check"
}

output "plan" {
  description = "The text of the plan that ran."
  value       = agent.planner.output
}

output "result" {
  description = "The plan's own outputs, and the review."
  value = {
    outputs = try(call.work.outputs, {})
    grade   = try(review.final_review.grade, "")
    review  = try(review.final_review.report, "")
  }
}
