# Stand-ins for models. A coder runs the rest of the line that says "Run:", and a reviewer passes everything.

backend "coder" {
  family  = "alpha"
  command = ["sh", "-c", "sed -n 's/^Run: //p' | sh && echo Done."]
}

backend "twin" {
  family  = "alpha"
  command = ["echo", "{\"grade\": \"A\", \"summary\": \"Fine.\", \"findings\": []}"]
}

backend "critic" {
  family  = "beta"
  command = ["echo", "{\"grade\": \"A\", \"summary\": \"Fine.\", \"findings\": []}"]
}
