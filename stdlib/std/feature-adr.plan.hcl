plan "feature-adr" {
  description = "Takes a feature from a sentence to designed, tested and reviewed code, with its records in features/<slug>/."
}

input "feature" {
  type        = string
  description = "What to build."
}

input "test" {
  type        = command
  description = "The project's test command, such as \"go test ./...\"."
}

input "slug" {
  type        = string
  default     = ""
  description = "The folder's name under features/. By default it is made from the feature."
}

input "tier" {
  type        = enum("auto", "S", "M", "L", "XL")
  default     = "auto"
  description = "How much design the feature gets. With auto, a model decides."
}

input "stop_after" {
  type        = enum("auto", "plan", "none")
  default     = "auto"
  description = "Whether to ask before any code is written: for L and XL, always, or never."
}

input "rounds" {
  type        = number
  default     = 3
  description = "The most rounds of code, tests and review."
}

input "models" {
  type        = map(string)
  default     = {}
  description = "Routes by stage name, with commas between fallbacks. The key \"default\" is for every stage but the reviews."
}

input "planner" {
  type        = string
  default     = ""
  description = "A route for the plan."
}

input "coder" {
  type        = string
  default     = ""
  description = "Routes for the code, with commas before those that take over, or \"codex-fallback\" for Claude and then Codex."
}

input "qe_reviewer" {
  type        = string
  default     = ""
  description = "A route for the review."
}

locals {
  slug = coalesce(trim(substr(trim(replace(lower(coalesce(input.slug, input.feature)), "/[^\\pL\\pM\\pN]+/", "-"), "-"), 0, 40), "-"), "feature")
  dir  = "features/${local.slug}"
  code = ["**", "!${local.dir}/**"]

  # A review takes the first of its routes whose family wrote none of the code.
  review_routes = { qe = "codex:high,opus,gemini", fleet = "sonnet,codex:high,gemini" }
  author_routes = {
    router       = "fable"
    requirements = "sonnet"
    adr          = "opus"
    ideation     = "sonnet"
    architecture = "opus"
    plan         = "sonnet"
    code         = "opus"
  }
  shortcuts = {
    plan = input.planner
    code = input.coder == "codex-fallback" ? "opus,codex:high" : input.coder
    qe   = input.qe_reviewer
  }
  table = merge({ for stage, route in local.author_routes : stage => lookup(input.models, "default", route) }, local.review_routes)
  route = {
    for stage, route in local.table :
    stage => split(",", replace(coalesce(lookup(input.models, stage, ""), lookup(local.shortcuts, stage, ""), route), " ", ""))
  }
  unknown_stages = setsubtract(keys(input.models), concat(keys(local.table), ["default"]))

  # For each coder, its route and those after it.
  coders = [for i, route in local.route["code"] : slice(local.route["code"], i, length(local.route["code"]))]
}

gate "models_known" {
  description = "`models` names only stages of this plan."
  require     = length(local.unknown_stages) == 0
  message     = "`models` names no stage with ${join(", ", local.unknown_stages)}; the stages are ${join(", ", keys(local.table))}."
}

recall "lessons" {
  after = [gate.models_known]
  query = input.feature
}

agent "router" {
  after  = [gate.models_known]
  when   = input.tier == "auto"
  model  = local.route["router"]
  writes = ["${local.dir}/00_complexity_assessment.md"]
  output = object({ tier = enum("S", "M", "L", "XL"), reason = string })
  prompt = <<-EOT
    Size this feature for the project in the working directory:

    ${input.feature}

    Find the files that it would touch, tests included. Up to 3 is S, up to 10 is M, up to 30 is L, and more is XL.
    Go up one tier if it changes a public interface or a stored format, or bears on security. Write the files and
    your reasoning to ${local.dir}/00_complexity_assessment.md, and reply with the tier.
  EOT
}

locals {
  tier  = try(agent.router.output.tier, input.tier)
  large = local.tier == "L" || local.tier == "XL"

  brief = <<-EOT
    The feature, of size ${local.tier}:

    ${input.feature}
    %{if recall.lessons.text != ""}
    Earlier work on this project taught these lessons. Heed the ones that apply.
    ${recall.lessons.text}
    %{endif}
    Read the code before you write. Name real files and functions, state what you assume, and leave out any section
    that would only be filler.
  EOT

  requirements_files = concat(["${local.dir}/01_requirements.md"], local.large ? ["${local.dir}/02_research.md"] : [])
  architecture_files = concat(["${local.dir}/05_architecture.md"], local.large ? ["${local.dir}/04_domain_model.md"] : [])
}

agent "requirements" {
  model  = local.route["requirements"]
  writes = local.requirements_files
  prompt = <<-EOT
    ${local.brief}
    Write ${local.dir}/01_requirements.md: numbered requirements, each with an acceptance criterion that a test
    could check; what must keep working; and what is out of scope.
    %{if local.large}
    Also write ${local.dir}/02_research.md: how this project already solves similar problems, what can be reused,
    and the known approaches and libraries, with their trade-offs.
    %{endif}
  EOT
}

agent "adr" {
  when   = local.tier != "S"
  model  = local.route["adr"]
  writes = ["${local.dir}/03_adr/001-${local.slug}.md"]
  prompt = <<-EOT
    ${local.brief}
    Record the main design decision in ${local.dir}/03_adr/001-${local.slug}.md: the context, at least two real
    options, the one chosen and why, and its consequences, the unwelcome ones too. Say what would make you reverse it.
  EOT
}

agent "ideation" {
  when   = local.tier != "S"
  model  = local.route["ideation"]
  writes = ["${local.dir}/03.5_ideation_report.md"]
  output = object({ verdict = enum("GO", "CONDITIONAL", "NO-GO"), reason = string })
  prompt = <<-EOT
    ${local.brief}
    Suppose that this feature shipped and went badly, and work out why. Write ${local.dir}/03.5_ideation_report.md:
    the risks by likelihood and harm, what would be hard to test, and what guards against each. Conclude GO,
    CONDITIONAL with the conditions, or NO-GO if it should not be built as it is asked for, and reply with that.
  EOT
}

agent "architecture" {
  after  = [agent.requirements, agent.adr]
  when   = local.tier != "S"
  model  = local.route["architecture"]
  writes = local.architecture_files
  prompt = <<-EOT
    ${local.brief}
    Read ${local.dir}/01_requirements.md and the decision in ${local.dir}/03_adr/001-${local.slug}.md. Then write
    ${local.dir}/05_architecture.md, which must meet the first and follow the second: the components that are added
    or changed, their interfaces, how data flows through them, and what happens when each fails.
    %{if local.large}
    Also write ${local.dir}/04_domain_model.md: the terms, the entities and what must always hold of them, and
    where the boundaries lie.
    %{endif}
  EOT
}

gate "designed" {
  description = "Every design document was written."
  require     = length(agent.requirements.files) == length(local.requirements_files) && try(length(agent.architecture.files) == length(local.architecture_files), true)
  message     = "A design stage wrote only some of its files in ${local.dir}."
}

gate "go" {
  description = "Stops on a NO-GO."
  require     = try(agent.ideation.output.verdict, "GO") != "NO-GO"
  stop        = "no-go"
}

agent "plan" {
  after    = [gate.designed, gate.go]
  wait_for = [agent.adr]
  model    = local.route["plan"]
  writes   = ["${local.dir}/06_implementation_plan.md"]
  prompt   = <<-EOT
    ${local.brief}
    The documents in ${local.dir} have several authors, so settle any conflict between them and say how you
    did. Then write ${local.dir}/06_implementation_plan.md: small steps in order, each with the files that it touches,
    the requirement that it serves and the test that shows it works. Meet any condition of the ideation report.
  EOT
}

locals {
  planned = { for stage, routes in local.route : stage => lookup(run.models, stage, routes) }
}

pause "checkpoint" {
  description = "Asks before any code is written."
  after       = [agent.plan]
  when        = input.stop_after == "plan" || input.stop_after == "auto" && local.large
  message     = <<-EOT
    The plan for this ${local.tier} feature is in ${local.dir}/06_implementation_plan.md. The models planned for the rest:
      code   ${join(", then ", local.planned["code"])}
      qe     ${join(" or ", local.planned["qe"])}, whichever did not write the code
    %{if local.large~}
      fleet  ${join(" or ", local.planned["fleet"])}, likewise
    %{endif~}
    A --model flag on `resume` changes any of them. Write the code?
  EOT
}

gate "proceed" {
  description = "Stops on a no at the checkpoint."
  require     = pause.checkpoint.skipped || pause.checkpoint.ok
  stop        = "after-plan"
}

loop "repair" {
  after = [agent.plan, gate.proceed]
  max   = input.rounds
  until = local.passed

  # Repeats the last round's value only when the last coder has stalled.
  stall = local.gives_up ? round - 1 : round

  result = {
    coder    = agent.code.model
    reviewer = review.qe.model
    grade    = review.qe.grade
    debt     = review.qe.debt
    files    = local.changed
  }

  state "feedback" {
    initial = ""
    next    = <<-EOT
      %{if local.status == "incomplete"~}
      You had not finished. You left this note: ${agent.code.output.summary}
      %{endif~}
      %{if local.status == "done" && !local.finished~}
      You said that you were done, but no file has changed.
      %{endif~}
      %{if !check.tests.skipped && !check.tests.ok~}
      The tests fail:
      ${check.tests.log}

      %{endif~}
      %{if !review.qe.skipped~}
      The review:
      ${review.qe.report}
      %{endif~}
      ${local.answer}
      %{if local.stalled~}
      Another model made no progress on this, and you are taking over. Do not assume that its approach is right.
      %{endif~}
    EOT
  }

  state "failure" {
    initial = ""
    next    = local.failure
  }

  state "coder" {
    initial = 0
    next    = local.stalled ? local.next_coder : state.coder
  }

  state "answers" {
    initial = ""
    next    = "${state.answers}${local.answer}"
  }

  state "findings" {
    initial = []
    next    = distinct(concat(state.findings, local.findings[*].title))
  }

  state "changed" {
    initial = []
    next    = local.changed
  }

  state "faults" {
    initial = []
    next    = local.faults
  }

  locals {
    status   = agent.code.output.status
    finished = local.status == "done" && length(local.changed) > 0
    passed   = check.tests.ok && review.qe.ok
    findings = try(review.qe.findings, [])
    changed  = sort(distinct(concat(state.changed, agent.code.files)))
    faults   = distinct(concat(state.faults, [for f in local.findings : f.title if f.severity == "blocker" || f.severity == "major"]))

    for_person = [for f in local.findings : f.title if !review.qe.ok && startswith(lower(f.title), "needs a person")]
    asks       = local.status == "needs_input" || length(local.for_person) > 0
    question   = local.status == "needs_input" ? agent.code.output.summary : join("\n", local.for_person)
    answer     = pause.question.ok ? "Question: ${local.question}\nA person's answer: ${pause.question.answer}\n" : ""

    # How the round failed, without timings and wording, which differ every time.
    failure = jsonencode([local.status, replace(try(check.tests.log, ""), "/[0-9.]+ ?(ms|s|seconds)\\b/", ""), try(review.qe.grade, "")])

    # A round with a question has not stalled, since the answer is new to the coder.
    stalled  = length(agent.code.files) == 0 && local.failure == state.failure && !local.asks
    gives_up = local.stalled && local.next_coder >= length(local.coders)

    # A fallback may have answered in place of the coder whose turn it was.
    answered   = [for i, route in local.route["code"] : i if i >= state.coder && endswith(":${agent.code.model}", ":${route}")]
    next_coder = try(local.answered[0], state.coder) + 1
  }

  agent "code" {
    model      = local.coders[state.coder]
    session    = "coder"
    writes     = local.code
    must_write = false # a question changes nothing
    output     = object({ status = enum("done", "needs_input", "incomplete"), summary = string })
    prompt     = <<-EOT
      ${local.brief}
      Carry out ${local.dir}/06_implementation_plan.md, tests included; the other documents there say why.
      `${commandline(input.test)}` must pass. Never weaken or remove a test to get there, and do not commit.
      %{if try(pause.checkpoint.comment, "") != ""~}
      The person who approved the plan added: ${pause.checkpoint.comment}
      %{endif~}
      %{if state.feedback != ""}
      This is round ${round}, and the work so far is in the working directory. Fix what the last round found.

      ${state.feedback}
      %{endif}
      Reply with the status "done" only if every step is in place, "needs_input" if you need a person's decision,
      and otherwise "incomplete". In the summary, say what you changed and where you left the plan, what your
      question is, or what is missing.
    EOT
  }

  check "tests" {
    when    = local.finished
    command = input.test
    covers  = local.code
  }

  review "qe" {
    of          = [agent.code]
    when        = local.finished
    covers      = local.code
    model       = local.route["qe"]
    same_family = "debt" # with one vendor, review all the same and record it
    prompt      = <<-EOT
      The change is meant to build this feature:

      ${input.feature}

      Hold it to each acceptance criterion in ${local.dir}/01_requirements.md and to the plan beside that. Look for
      wrong results, unhandled errors and edge cases, harm to existing callers, and tests that could not fail.
      The project's tests ${check.tests.ok ? "pass." : "fail:\n${check.tests.log}"}
      If a decision is not the coder's to make, put the question in a blocker whose title starts with "Needs a person:".
      %{if length(state.findings) > 0}
      Earlier rounds of this review found the following. Check each, and report it again only if it still stands.
      - ${join("\n- ", state.findings)}
      %{endif}
      ${state.answers}
    EOT
  }

  gate "round_left" {
    description = "A round is left to use the answer."
    wait_for    = [call.manifest, call.report, teach.learned]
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

  call "manifest" {
    when   = local.finished
    source = "std/save"
    inputs = {
      path = "${local.dir}/07_code_changes/change_manifest.md"
      text = "# Changes\n\n${agent.code.output.summary}\n\nWritten by ${agent.code.model}.\n\n%{for file in local.changed}- ${file}\n%{endfor}"
    }
    wait_for = [review.qe]
  }

  call "report" {
    when   = local.finished
    source = "std/save"
    inputs = {
      path = "${local.dir}/08_qe_report.md"
      text = <<-EOT
        # QE report, round ${round}

        Written by ${agent.code.model} and reviewed by ${review.qe.model}${review.qe.debt ? ", which is of the same family: a review by another is owed" : ""}.
        The tests ${check.tests.ok ? "pass." : "fail:\n\n```text\n${check.tests.log}\n```"}

        ${review.qe.report}
      EOT
    }
  }

  # In the last round, so that a run which is about to fail still teaches.
  teach "learned" {
    when = local.passed || local.gives_up || round == input.rounds
    lessons = [
      for fault in local.faults :
      { text = "While building \"${input.feature}\", review found: ${fault}", reward = local.passed ? 0.8 : 0.4, domain = local.slug }
    ]
  }
}

fanout "assessment" {
  after  = [loop.repair]
  when   = local.large
  result = { focus = each.key, by = review.fleet.model, ok = review.fleet.ok, report = review.fleet.report }
  over = {
    coverage = "Trace each requirement to the code that meets it and the test that shows it. Report every gap."
    risk     = "Look at how the change meets the rest of the system: security, concurrency, performance, upgrades and failure."
  }

  review "fleet" {
    of          = [loop.repair]
    covers      = local.code
    model       = local.route["fleet"]
    same_family = "debt"
    prompt      = "The change builds this feature, whose documents are in ${local.dir}:\n\n${input.feature}\n\n${each.value}"
  }
}

call "fleet_report" {
  after  = [fanout.assessment]
  source = "std/save"
  inputs = {
    path = "${local.dir}/09_fleet_qe_assessment.md"
    text = "# Fleet assessment\n%{for r in fanout.assessment.results}\n## ${title(r.focus)}, by ${r.by}\n\n${r.report}\n%{endfor}"
  }
}

gate "accepted" {
  after   = [call.fleet_report]
  require = alltrue(fanout.assessment.results[*].ok)
  message = "The fleet does not accept the code.%{for r in fanout.assessment.results}%{if !r.ok}\n${r.report}%{endif}%{endfor}"
}

invariant "no_code_without_a_plan" {
  rule = "every agent[name=code] after agent[name=plan]"
}

invariant "the_fleet_sees_tested_code" {
  rule = "every review[name=fleet] after fresh check"
}

output "tier" {
  value = local.tier
}

output "folder" {
  value = local.dir
}

output "grade" {
  value = try(loop.repair.result.grade, null)
}

output "debt" {
  description = "Whether the code was reviewed by its own family."
  value       = try(loop.repair.result.debt, null)
}

output "files" {
  value = try(loop.repair.result.files, null)
}

output "who" {
  description = "The route that answered, for each stage that ran."
  value = {
    for stage, route in {
      router       = try(agent.router.model, null)
      requirements = agent.requirements.model
      adr          = try(agent.adr.model, null)
      ideation     = try(agent.ideation.model, null)
      architecture = try(agent.architecture.model, null)
      plan         = try(agent.plan.model, null)
      code         = try(loop.repair.result.coder, null)
      qe           = try(loop.repair.result.reviewer, null)
      fleet        = try(join(",", distinct(fanout.assessment.results[*].by)), null)
    } : stage => route if route != null
  }
}
