# The run pauses inside a workspace that started from a patch and has edits of its own.
plan "workspace" {}

workspace "first" {
  exec "begin" {
    command = ["tee", "one.txt"]
    stdin   = "one\n"
    writes  = ["one.txt"]
  }
}

workspace "second" {
  from  = workspace.first.patch
  carry = ["cache"]

  budget {
    calls = 3
  }

  agent "extend" {
    model  = "opus"
    prompt = "Write two.txt."
    writes = ["two.txt"]
  }

  pause "approve" {
    after = [agent.extend]
  }

  exec "join" {
    command = ["sh", "-c", "cat one.txt two.txt > both.txt"]
    writes  = ["both.txt"]
    after   = [pause.approve]
  }
}

apply "deliver" {
  patch = workspace.second.patch
}

output "files" {
  value = apply.deliver.files
}
