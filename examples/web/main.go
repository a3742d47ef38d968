// Guestbook serves a page of entries, and adds one for each POST.
package main

import (
	"cmp"
	"fmt"
	"html/template"
	"log"
	"net/http"
	"os"
	"strings"
)

const entriesFile = ".data/entries.txt"

func main() {
	http.HandleFunc("GET /{$}", reportErrors(show))
	http.HandleFunc("POST /{$}", reportErrors(sign))
	address := "127.0.0.1:" + cmp.Or(os.Getenv("PORT"), "8080")
	log.Println("listening on", address)
	log.Fatal(http.ListenAndServe(address, nil))
}

func reportErrors(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			log.Println(r.Method, r.URL, err)
			http.Error(w, "see the server's log", http.StatusInternalServerError)
		}
	}
}

// show reads the template for each request, so an edit needs no restart.
func show(w http.ResponseWriter, _ *http.Request) error {
	page, err := template.ParseFiles("page.html")
	if err != nil {
		return err
	}
	text, err := os.ReadFile(entriesFile)
	if err != nil {
		return err
	}
	return page.Execute(w, strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }))
}

func sign(w http.ResponseWriter, r *http.Request) error {
	file, err := os.OpenFile(entriesFile, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := fmt.Fprintln(file, strings.ReplaceAll(r.FormValue("entry"), "\n", " ")); err != nil {
		return err
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}
