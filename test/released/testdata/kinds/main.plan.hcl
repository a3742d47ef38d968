# Every kind of stage ends before the pause, and every container has a budget.
plan "kinds" {
  budget {
    calls = 30
  }
}

input "topic" {
  default = "greetings"
}

teach "note" {
  lessons = [{ text = "Keep ${input.topic} short", reward = 0.75, domain = "style" }]
}

recall "known" {
  query = input.topic
  after = [teach.note]
}

loop "repair" {
  max   = 3
  until = check.spelling.ok && review.qe.ok

  budget {
    calls  = 16
    usd    = 2.5
    tokens = 2000000
    time   = "90m"
  }

  state "feedback" {
    initial = recall.known.text
    next    = review.qe.report
  }

  agent "code" {
    model    = ["opus", "sonnet"]
    prompt   = "Write a greeting. ${state.feedback}"
    output   = object({ words = number })
    writes   = ["hello.txt"]
    attach   = { "topic.txt" = input.topic }
    tools    = ["Read", "Edit"]
    attempts = 2
    timeout  = "10m"
    tags     = ["author"]
  }

  check "spelling" {
    command = ["grep", "Hello", "hello.txt"]
    covers  = ["hello.txt"]
    after   = [agent.code]
  }

  review "qe" {
    of        = [agent.code]
    model     = "codex"
    min_grade = "C"
    wait_for  = [check.spelling]
  }

  result = agent.code.output.words
}

gate "short" {
  require = loop.repair.result < 5
  message = "The greeting is too long."
}

barrier "written" {
  files = ["hello.txt"]
  after = [gate.short]
}

fanout "sizes" {
  over  = { small = 1, large = 2 }
  after = [barrier.written]

  budget {
    time = "1h"
  }

  exec "measure" {
    command = ["sh", "-c", "echo $SIZE"]
    env     = { SIZE = "${each.value}" }
    output  = number
  }

  result = exec.measure.output
}

call "sign" {
  source = "./sign.plan.hcl"
  inputs = { topic = input.topic }
  after  = [fanout.sizes]

  budget {
    calls = 3
  }
}

workspace "draft" {
  after = [call.sign]

  budget {
    usd = 0.1
  }

  exec "write" {
    command = ["tee", "signature.txt"]
    stdin   = call.sign.outputs.signature
    writes  = ["signature.txt"]
  }
}

apply "deliver" {
  patch   = workspace.draft.patch
  protect = ["hello.txt"]
}

pause "name" {
  message = "Who is it for?"
  answer  = string
  after   = [apply.deliver]
}

pause "approve" {
  message = "Send it to ${pause.name.answer}?"
}

exec "send" {
  command = ["cat", "hello.txt", "signature.txt"]
  after   = [pause.approve]
}

output "sent" {
  value = "${pause.name.answer}: ${try(exec.send.stdout, "")}"
}

output "sizes" {
  value = fanout.sizes.results
}

invariant "checked" {
  rule = "every apply after review"
}
