inputs = { path = "notes/[a] b.md", text = "$(not a command)" }

test "the path is a name and the text is the content" {
  expect { files = { "notes/[a] b.md" = "$(not a command)" } }
}

test "a file that cannot be written" {
  command "write" { exit_code = 1 }
  expect { status = "failed" }
}

test "a path outside the workspace" {
  inputs = { path = "../notes.md" }
  expect {
    status = "refused"
    detail = contains("path-escape")
  }
}
