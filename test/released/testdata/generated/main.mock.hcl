mock "planner" {
  reply {
    text = <<-EOT
      plan "greet" {}
      agent "code" {
        model  = "sonnet"
        prompt = "Write a greeting."
        writes = ["src/greeting.txt"]
      }
      exec "read" {
        after   = [agent.code]
        command = ["cat", "src/greeting.txt"]
      }
      output "seen" { value = exec.read.stdout }
    EOT
  }
}

mock "work.code" {
  reply {
    write "src/greeting.txt" { content = "Hello\n" }
  }
}
