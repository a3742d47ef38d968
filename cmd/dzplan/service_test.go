package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
)

func init() { scriptPrograms["httpd"] = httpd }

// httpd answers every request on $PORT with its arguments.
func httpd() {
	page := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Join(os.Args[1:], " ")) }
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(page)))
}
