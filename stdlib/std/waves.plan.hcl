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

input "carry" {
  type        = list(string)
  default     = []
  description = "Ignored files that the workers need, such as node_modules."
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
}

gate "fits" {
  require = length(local.waves) > 0 && length(local.waves) <= input.max_waves && alltrue([
    for wave in local.waves : length(wave) <= input.max_items && alltrue([for item in wave : length(item.paths) > 0])
  ])
  message = "The planner must give 1 to ${input.max_waves} waves of up to ${input.max_items} items, each with paths. It gave: ${jsonencode(local.waves)}"
}

loop "wave" {
  after = [gate.fits]
  max   = input.max_waves
  until = round == length(local.waves)

  fanout "items" {
    over      = local.waves[round - 1]
    max_items = input.max_items
    parallel  = input.parallel
    result    = { patch = workspace.part.patch, landed = apply.land.ok }

    # Items may touch the same test file, so each has a copy of the project.
    workspace "part" {
      carry = input.carry

      agent "work" {
        model      = input.worker
        writes     = concat(each.value.paths, input.test_files)
        must_write = false # the gate below tells a question from an empty claim
        output     = object({ status = enum("done", "needs_input", "incomplete"), summary = string })
        prompt     = <<-EOT
          You are doing one part of this task, while others do theirs:

          ${input.task}

          Your part is "${each.value.title}":

          ${each.value.brief}

          Follow the conventions of the code around you, cover new behaviour with tests, and do not commit. Reply with
          the status "done" only if all of your part is in place, "needs_input" if it cannot be done without a
          person's decision or a file that is not yours, and otherwise "incomplete". In the summary, say what you
          changed or what is missing.
        EOT
      }

      gate "finished" {
        require = agent.work.output.status == "done" && length(agent.work.files) > 0
        message = "\"${each.value.title}\" is not done (${agent.work.output.status}, ${length(agent.work.files)} files changed): ${agent.work.output.summary}"
      }
    }

    apply "land" {
      patch         = workspace.part.patch
      allow_failure = true # the repair is given the patch
    }
  }

  locals {
    wave     = round
    unmerged = { for i, item in fanout.items.results : "part-${i + 1}.diff" => item.patch if !item.landed }
  }

  loop "verify" {
    max    = 2
    until  = check.tests.ok || round == 2
    result = { ok = check.tests.ok, log = check.tests.log }

    state "log" {
      initial = ""
      next    = check.tests.log
    }

    agent "repair" {
      when       = round > 1 || length(local.unmerged) > 0
      model      = input.worker
      writes     = ["**"]
      must_write = round == 1 # a test may have failed by chance
      attach     = round == 1 ? local.unmerged : {}
      prompt     = <<-EOT
        Several agents have each done one part of this task, without seeing the others' work:

        ${input.task}

        The latest parts were: ${join("; ", local.waves[local.wave - 1][*].title)}.
        %{if round == 1~}
        The attached patches conflicted with the other parts, and are not in the working directory. Make their changes too.
        %{else~}
        Together they fail the tests:
        ${state.log}
        %{endif~}

        Make the parts fit, so that `${commandline(input.test)}` passes. Never weaken or remove a test to get there. Do
        not start on the rest of the task, and do not commit.
      EOT
    }

    check "tests" {
      wait_for = [agent.repair]
      command  = input.test
    }
  }

  gate "green" {
    require = loop.verify.result.ok
    message = "The tests fail after wave ${round} and its repair:\n${loop.verify.result.log}"
  }
}

review "qe" {
  after  = [loop.wave]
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
