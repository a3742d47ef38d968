plan "backlog" {
  description = "Works through tasks that depend on each other, and lands each as a tested, reviewed commit."
}

input "checklist" {
  default     = ""
  description = "A Markdown checklist, as from --arg-file checklist=TODO.md. An item may end in (id: NAME) and (needs: NAME, NAME)."
}

input "goal" {
  default     = ""
  description = "What a planner splits into tasks, if there is no checklist."
}

input "test" {
  type        = command
  description = "The command that must pass at every commit."
}

input "planner" {
  type    = list(string)
  default = ["opus"]
}

input "coder" {
  type        = list(string)
  default     = ["opus"]
  description = "The route that writes and resolves conflicts, and its fallbacks."
}

input "reviewer" {
  type        = list(string)
  default     = []
  description = "The routes that review. If empty, the run picks a family that did not write."
}

input "carry" {
  type        = list(string)
  default     = []
  description = "Ignored files that the tests need, such as node_modules."
}

input "protect" {
  type        = list(string)
  default     = []
  description = "Paths that no task may change."
}

input "rounds" {
  type    = number
  default = 3
}

input "max_tasks" {
  type    = number
  default = 30
}

input "parallel" {
  type    = number
  default = 3
}

gate "one_source" {
  require = (input.checklist == "") != (input.goal == "")
  message = "Give either --arg-file checklist=FILE or --arg goal=TEXT."
}

agent "split" {
  after  = [gate.one_source]
  when   = input.goal != ""
  model  = input.planner
  output = list(object({ id = string, title = string, brief = string, needs = list(string) }))
  prompt = <<-EOT
    Split this goal into at most ${input.max_tasks} tasks, and no more than it needs:

    ${input.goal}

    Read the code first. Each task goes to an agent who sees only that task, and becomes one commit at which
    `${commandline(input.test)}` must pass. Give each a short unique id, a title fit for a commit's subject, a brief that
    is enough by itself, and as its needs the ids of the tasks whose code it builds on. The others run at the same time.
  EOT
}

locals {
  # Without a byte order mark, carriage returns, comments and top-level code blocks.
  markdown = replace(replace(input.checklist, "/^\uFEFF|\r/", ""), "/(?ms)<!--.*?-->|^```.*?^```/", "")

  # An item is a line with a box, and the indented lines up to the next box.
  pieces = split("\u001E", replace(local.markdown, "/(?m)^[ \t]*(?:[-*+]|[0-9]+[.)])[ \t]+(\\[[ xX]\\][ \t])/", "\u001E$1"))
  items = [
    for piece in slice(local.pieces, 1, length(local.pieces)) :
    regex("^\\[(?P<box>.)\\](?P<line>.*)(?P<details>(?:\n+[ \t].*)*)", piece)
  ]
  listed = [for item in local.items : {
    id    = try(trimspace(regex("(?i)[(,;] *id:([^,;)]*)", item.line)[0]), "")
    title = trimspace(replace(item.line, "/(?i)\\s*\\((id|needs):[^)]*\\)/", ""))
    brief = trimspace(item.details)
    needs = regexall("[^,;\\s]+", try(regex("(?i)[(,;] *needs:(.*?)(?:[,;] *id:|\\))", item.line)[0], ""))
    done  = item.box != " "
  }]
  all = concat(local.listed, [for task in try(agent.split.output, []) : merge(task, { done = false })])
  ids = compact(local.all[*].id)

  # A key starts with the task's position, so that ready tasks start in the order given.
  keys   = [for i, task in local.all : trimsuffix(format("%02d-%s", i + 1, task.id), "-")]
  ticked = [for i, task in local.all : local.keys[i] if task.done]
}

gate "listed" {
  after   = [gate.one_source]
  require = length(local.all) > 0 && length(distinct(local.ids)) == length(local.ids)
  message = (length(local.all) > 0
    ? "Two tasks have the same id: ${join(", ", local.ids)}."
    : "There are no tasks. A checklist has lines such as \"- [ ] Add a flag\"; give its file with --arg-file."
  )
}

fanout "tasks" {
  after     = [gate.listed]
  over      = { for i, task in local.all : local.keys[i] => task if !task.done }
  max_items = input.max_tasks
  parallel  = input.parallel
  result    = { task = each.key, title = each.value.title, commit = apply.land.commit }

  # A task is named by its id, or else by its position. Any other name is refused.
  needs = setsubtract([
    for name in each.value.needs :
    try(local.keys[index(local.all[*].id, name)], local.keys[tonumber(name) - 1], name)
  ], local.ticked)

  locals {
    task = trimspace("${each.value.title}\n\n${each.value.brief}")
  }

  workspace "draft" {
    carry  = input.carry
    result = loop.build.result

    loop "build" {
      max    = input.rounds
      until  = check.tests.ok && review.qe.ok
      result = agent.code.output.summary

      state "changed" {
        initial = false
        next    = local.changed
      }

      state "feedback" {
        initial = ""
        next = (
          pause.question.ok ? "You asked: ${agent.code.output.summary}\nThe answer: ${pause.question.answer}" :
          !review.qe.skipped ? "The tests passed, but the review did not:\n${review.qe.report}" :
          !check.tests.skipped ? "The tests failed:\n${check.tests.log}" :
          local.changed ? "You had not finished: ${agent.code.output.summary}" : "No file has changed yet."
        )
      }

      locals {
        changed = state.changed || length(agent.code.files) > 0
      }

      agent "code" {
        model      = input.coder
        session    = "coder"
        writes     = ["**"]
        must_write = false # it may only have a question
        output     = object({ status = enum("done", "needs_input", "incomplete"), summary = string })
        prompt     = <<-EOT
          ${local.task}

          This is one task of a backlog. Those that it builds on are in the working directory, and other agents are
          doing the rest, so change only what this one needs. Follow the conventions of the code around it, and cover
          new behaviour with tests. `${commandline(input.test)}` must pass; never weaken or remove a test to get there.
          Do not commit, and do not tick the task off in any list.
          %{if state.feedback != ""}
          Your work so far is in the working directory. ${state.feedback}
          %{endif}
          Reply with a status and a summary:
          - "done" if all of the task is in place. The summary is the body of the commit message for the whole task.
          - "needs_input" if only a person can tell you something that you need. The summary is your question.
          - "incomplete" if you had to stop. Say what is left.
        EOT
      }

      gate "round_left" {
        when    = agent.code.output.status == "needs_input"
        require = round < input.rounds
        message = "The last round ended with a question; start again with its answer, or with more rounds.\n${agent.code.output.summary}"
      }

      pause "question" {
        after   = [gate.round_left]
        message = "${each.value.title}: ${agent.code.output.summary}"
        answer  = string
      }

      check "tests" {
        when    = agent.code.output.status == "done" && local.changed
        command = input.test
      }

      review "qe" {
        after   = [check.tests]
        model   = input.reviewer
        session = "reviewer"
        prompt  = <<-EOT
          The change is meant to do this:

          ${local.task}

          Its tests pass. Does it do all of that, and nothing else? Look for wrong results, unhandled errors and edge
          cases, harm to existing callers, and tests that were weakened or that could not fail.
        EOT
      }
    }
  }

  # One task at a time is merged with what has landed meanwhile, and tested there.
  workspace "rebase" {
    from             = workspace.draft.patch
    carry            = input.carry
    conflict_markers = true
    exclusive        = true

    check "combined" {
      when    = length(workspace.rebase.merged) == 0
      command = input.test
    }

    loop "repair" {
      when  = !check.combined.ok
      max   = input.rounds
      until = check.tests_again.ok && review.qe_again.ok

      state "problem" {
        initial = (
          length(workspace.rebase.conflicts) > 0 ? "These files have conflict markers: ${join(", ", workspace.rebase.conflicts)}" :
          !check.combined.skipped ? "The tests now fail:\n${check.combined.log}" : ""
        )
        next = review.qe_again.skipped ? "The tests fail:\n${check.tests_again.log}" : "The review failed:\n${review.qe_again.report}"
      }

      agent "resolve" {
        when       = state.problem != ""
        model      = input.coder
        session    = "resolver"
        writes     = ["**"]
        must_write = false # a test may have failed by chance
        prompt     = <<-EOT
          This task was finished, and has now been merged with the commits that landed meanwhile:

          ${local.task}

          ${state.problem}

          Make the two work together, and keep the intent of both; `git log` shows the other commits. Leave no conflict
          marker. An empty side of a conflict may mean that the file was deleted there. `${commandline(input.test)}` must
          pass; never weaken or remove a test to get there. Do not commit.
        EOT
      }

      check "tests_again" {
        wait_for = [agent.resolve]
        command  = input.test
      }

      review "qe_again" {
        after   = [check.tests_again]
        model   = input.reviewer
        session = "merge-reviewer"
        prompt  = <<-EOT
          The change is meant to do this:

          ${local.task}

          It passed a review, and has since been merged with other commits. Its tests pass. Does it still do all of
          that? Does it undo or duplicate anything that was there, weaken a test, or leave a conflict marker?
        EOT
      }
    }
  }

  apply "land" {
    patch   = workspace.rebase.patch
    mode    = "commit"
    message = "${each.value.title}\n\n${workspace.draft.result}"
    protect = input.protect
  }
}

invariant "only_tested_work_lands" {
  rule = "every apply after fresh check"
}

invariant "only_reviewed_work_lands" {
  rule = "every apply after fresh review"
}

output "landed" {
  description = "Each task's key, title and commit."
  value       = try(fanout.tasks.results, [])
}
