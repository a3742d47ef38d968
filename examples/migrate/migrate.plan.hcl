plan "migrate" {
  description = "Converts JavaScript files to TypeScript, each in a workspace of its own, and lands them as one reviewed change."
}

input "folder" {
  type    = string
  default = "src"
}

input "test" {
  type        = list(string)
  default     = ["npm", "test"]
  description = "The command that type-checks and tests the project."
}

input "max_files" {
  type    = number
  default = 200
}

locals {
  carry = ["node_modules/**"] # ignored by git, so a workspace would otherwise lack it
}

exec "list" {
  command    = ["git", "-c", "core.quotePath=false", "ls-files", "--", "${input.folder}/*.js"]
  idempotent = true
}

locals {
  files = compact(split("\n", exec.list.stdout))
}

gate "anything_to_do" {
  require = length(local.files) > 0
  stop    = "nothing-to-migrate"
}

# A file that will not convert is left as it is, and listed in the outputs.
fanout "files" {
  after     = [gate.anything_to_do]
  over      = local.files
  max_items = input.max_files
  parallel  = 6
  join      = "any"
  result    = workspace.one.patch

  locals {
    stem = replace(trimsuffix(each.value, ".js"), "/[][*?{}!\\\\]/", "\\$0") # as a glob
  }

  workspace "one" {
    carry = local.carry

    loop "repair" {
      max   = 2
      until = check.renamed.ok && check.tests.ok

      state "failure" {
        initial = ""
        next    = "The last attempt is in place, and fails:\n${check.renamed.log}${check.tests.log}"
      }

      agent "convert" {
        model  = "sonnet"
        writes = ["${local.stem}.{js,ts}"]
        prompt = <<-EOT
          Convert ${each.value} to TypeScript: write the .ts file beside it and delete the .js file. Keep its behaviour
          and exports exactly. Give everything a precise type, with no `any` and no `@ts-ignore`. Other files are being
          converted at the same time, so touch none of them. `${join(" ", input.test)}` must pass.

          ${state.failure}
        EOT
      }

      # The tests would also pass if the file were left in JavaScript.
      check "renamed" {
        after   = [agent.convert]
        command = ["sh", "-c", "[ -f \"$${1%.js}.ts\" ] && [ ! -e \"$1\" ] || { echo \"$1 has not become a .ts file\"; exit 1; }", "renamed", each.value]
      }

      check "tests" {
        after   = [agent.convert]
        command = input.test
      }
    }
  }
}

# Each patch passed alone. They are tested and reviewed together before any lands.
workspace "whole" {
  after = [fanout.files]
  from  = fanout.files.results
  carry = local.carry

  check "together" {
    command = input.test
  }

  gate "green" {
    require = check.together.ok
    message = check.together.log
  }

  review "qe" {
    after  = [gate.green]
    prompt = "These files were converted from JavaScript to TypeScript. Look for changed behaviour, and for types that are wrong or that hide errors."
  }

  gate "approved" {
    after   = [gate.green]
    require = review.qe.ok
    message = review.qe.report
  }
}

apply "land" {
  after   = [workspace.whole]
  patch   = workspace.whole.patch
  mode    = "commit"
  message = "Convert ${length(fanout.files.results)} files in ${input.folder} to TypeScript"
  protect = ["package.json", "package-lock.json"]
}

invariant "only_tested_work_lands" {
  rule = "every apply after fresh check[name=together]"
}

invariant "only_reviewed_work_lands" {
  rule = "every apply after fresh review"
}

output "commit" {
  value = try(apply.land.commit, null)
}

output "left" {
  description = "The files that did not convert."
  value       = try([for f in fanout.files.failures : { file = local.files[tonumber(f.key)], reason = f.reason }], [])
}
