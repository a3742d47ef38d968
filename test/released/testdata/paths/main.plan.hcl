# Finished stages and later ones are given paths in the run's directory, which the
# release stored as absolute. No snapshot has what the command in the workspace wrote.
plan "paths" {}

exec "make" {
  command = ["sh", "-c", "echo made"]
}

exec "before" {
  command = ["cat", exec.make.stdout_file]
}

workspace "first" {
  exec "begin" {
    command = ["sh", "-c", "echo one >one.txt"]
  }
}

workspace "second" {
  from = workspace.first.patch

  exec "extend" {
    command = ["sh", "-c", "echo two >two.txt"]
  }

  pause "approve" {
    after = [exec.extend, exec.before]
  }

  exec "after" {
    command = ["sh", "-c", "cat \"$0\" one.txt two.txt >all.txt", exec.make.stdout_file]
    after   = [pause.approve]
  }
}

apply "deliver" {
  patch = workspace.second.patch
}

output "files" {
  value = apply.deliver.files
}
