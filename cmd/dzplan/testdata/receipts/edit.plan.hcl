plan "edit" {}

input "do" { type = string }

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
  model       = "critic"
  of          = [agent.code]
  same_family = "debt"
}

output "ok" { value = check.test.ok && review.qe.ok }
