test "names that the plan lacks" {
  inputs = {
    m = 1     # want the plan has no input "m"
    n = "two" # want input "n"
  }
  installed = ["cladue"] # want did you mean "claude"?
  models = {
    count = "opus" # want names no agent or review
    code  = "opsu" # want no backend or model is called
  }
  answers = {
    frist  = true    # want did you mean "first"?
    second = "maybe" # want the answer to pause "second"
  }
  mock "cdoe" { # want did you mean "code"?
    reply {}
  }
  command "code" {}                    # want it names a stage of the kind agent
  command "write" {}                   # want names no exec or check or save
  stub "save" { outputs = { a = 1 } }  # want the plan has no output "a"
  expect { skipped = ["thrice"] }      # want names no stage
  stage "cuont" { runs = 0 }           # want did you mean "count"?
  stage "count" { calls = 0 }          # want it names a stage of the kind exec
  stage "ready" { prompts = [] }       # want names no agent or review
  stage "save.write" { runs = 0 }      # want names no stage
}

test "inputs of a call that is not stubbed" {
  stage "save" { inputs = [] } # want only a stubbed call
}
