plan "waves" {
  description = "A planner splits the work, waves of agents carry it out, and delivery follows review and approval."
}

input "task" {
  type        = string
  description = "What to change."
}

input "test" {
  type        = command
  description = "The command that must pass after each wave."
}

input "deliver" {
  type        = command
  description = "The command that delivers the work. It is never run twice unasked."
}

input "planner" {
  type    = list(string)
  default = ["opus"]
}

input "worker" {
  type    = list(string)
  default = ["sonnet"]
}

input "test_files" {
  type        = list(string)
  description = "What any item may change besides its own paths."
  default = [
    "**/*_test.*", "**/test_*", "**/*.test.*", "**/*.spec.*", "**/*_spec.*", "**/*Test.*", "**/*Tests.*",
    "**/conftest.py", "**/{test,tests,__tests__,spec,testdata}/**",
  ]
}

input "max_waves" {
  type    = number
  default = 4
}

input "max_items" {
  type        = number
  default     = 6
  description = "The most items in one wave."
}

input "parallel" {
  type    = number
  default = 3
}

agent "split" {
  model  = input.planner
  output = object({ waves = list(list(object({ title = string, brief = string, paths = list(string) }))) })
  prompt = <<-EOT
    Split this task into work items for agents who will not see one another's work:

    ${input.task}

    Read the code first. Group the items into waves: at most ${input.max_waves} waves of at most ${input.max_items} items, and
    no more than the task needs. The items of a wave run at once, so none may depend on another or share a file with
    it, and `${commandline(input.test)}` must pass after every wave. Give each item a title, a brief that is enough by
    itself, and as its paths the globs, relative to the project, of all the files that it may create or change.
  EOT
}

locals {
  waves = [for wave in agent.split.output.waves : wave if length(wave) > 0]

  # One item's exclusions say nothing about another's paths.
  paths = distinct([for path in flatten([for wave in local.waves : wave[*].paths]) : path if !startswith(path, "!")])
}

gate "fits" {
  require = length(local.waves) > 0 && length(local.waves) <= input.max_waves && alltrue([
    for wave in local.waves : length(wave) <= input.max_items && alltrue([for item in wave : length(item.paths) > 0])
  ])
  message = "The planner must give 1 to ${input.max_waves} waves of up to ${input.max_items} items, each with paths. It gave: ${jsonencode(local.waves)}"
}

# A round is a wave, or the one repair of a wave whose tests failed.
loop "wave" {
  after = [gate.fits]
  max   = 2 * input.max_waves
  until = check.tests.ok && state.wave == length(local.waves)

  state "wave" {
    initial = 1
    next    = check.tests.ok ? state.wave + 1 : state.wave
  }

  state "failure" {
    initial = ""
    next    = check.tests.ok ? "" : "Together they fail `${commandline(input.test)}`:\n${check.tests.log}"
  }

  locals {
    items     = local.waves[state.wave - 1]
    repairing = state.failure != ""
    repair = {
      title = "Repair the tests"
      paths = local.paths
      brief = <<-EOT
        These parts have just been done, each without seeing the others: ${join("; ", local.items[*].title)}.
        ${state.failure}

        Make them fit. Never weaken or remove a test to get there, and do not start on the rest of the task.
      EOT
    }
  }

  fanout "items" {
    over      = local.repairing ? [local.repair] : local.items
    max_items = input.max_items
    parallel  = input.parallel

    agent "work" {
      model      = input.worker
      writes     = concat(each.value.paths, input.test_files)
      shared     = input.test_files
      must_write = false # the gate below tells a question from an empty claim
      output     = object({ status = enum("done", "needs_input", "incomplete"), summary = string })
      prompt     = <<-EOT
        You are doing one part of this task, while others do theirs:

        ${input.task}

        Your part is "${each.value.title}":

        ${each.value.brief}

        Follow the conventions of the code around you, cover new behaviour with tests, and do not commit. The others
        work in the same directory, so put your tests in files of your own, or add to a test file with small edits.
        Reply with the status "done" only if all of your part is in place, "needs_input" if it cannot be done without
        a person's decision or a file that is not yours, and otherwise "incomplete". In the summary, say what you
        changed or what is missing.
      EOT
    }

    # A repair is judged by the tests alone, since one may have failed by chance.
    gate "finished" {
      require = local.repairing || agent.work.output.status == "done" && length(agent.work.files) > 0
      message = "\"${each.value.title}\" is not done (${agent.work.output.status}, ${length(agent.work.files)} files changed): ${agent.work.output.summary}"
    }
  }

  check "tests" {
    after   = [fanout.items]
    command = input.test
  }

  gate "green" {
    require = check.tests.ok || !local.repairing
    message = "The tests fail after wave ${state.wave} and its repair:\n${check.tests.log}"
  }
}

review "qe" {
  of     = [loop.wave]
  prompt = <<-EOT
    Several agents, each seeing only its own part, were to do this:

    ${input.task}

    The tests pass. Is all of it there, and do the parts fit? Look for gaps between them, the same thing written
    twice, wrong results, unhandled errors, and tests that were weakened or that could not fail.
  EOT
}

gate "approved" {
  require = review.qe.ok
  message = review.qe.report
}

pause "approve" {
  after   = [gate.approved]
  message = "${review.qe.report}\n\nDeliver with `${join(" ", input.deliver)}`?"
}

exec "deliver" {
  after   = [pause.approve]
  command = input.deliver
  tags    = ["ship"]
}

invariant "only_tested_work_ships" {
  rule = "every exec[tag=ship] after fresh check"
}

invariant "only_reviewed_work_ships" {
  rule = "every exec[tag=ship] after fresh review"
}

invariant "a_person_approves" {
  rule = "every exec[tag=ship] after pause"
}

output "waves" {
  description = "The titles of the items, wave by wave."
  value       = [for wave in local.waves : wave[*].title]
}

output "delivered" {
  value = exec.deliver.ok
}
