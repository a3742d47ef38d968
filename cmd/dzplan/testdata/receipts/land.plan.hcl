plan "land" {}

input "do" { type = string }

input "mode" {
  type    = string
  default = "commit"
}

workspace "w" {
  agent "code" {
    model  = "coder"
    prompt = "Run: ${input.do}"
    writes = ["**"]
  }

  check "test" {
    command = ["true"]
    after   = [agent.code]
  }

  review "qe" {
    model = "critic"
    of    = [agent.code]
  }

  gate "good" {
    require = check.test.ok && review.qe.ok
  }
}

pause "approve" {
  message = "Land it?"
  after   = [workspace.w]
}

apply "land" {
  patch  = workspace.w.patch
  mode   = input.mode
  after  = [pause.approve]
  attest = true
}
