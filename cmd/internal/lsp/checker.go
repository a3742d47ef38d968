package lsp

import (
	"context"
	"errors"
	"reflect"
	"runtime/metrics"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"dzplan/cmd/internal/cli"
	"dzplan/lang/diag"
	"dzplan/lint"
)

// A checker keeps the editor's diagnostics up to date. It takes only the latest
// workspace, and compiles again only the files that read something that changed.
type checker struct {
	client
	latest    chan workspace
	checked   map[uri.URI]*analysis
	published map[uri.URI]*protocol.PublishDiagnosticsParams
	heapLimit uint64
}

func newChecker(c client) *checker {
	return &checker{client: c, latest: make(chan workspace, 1), heapLimit: 1 << 30}
}

// submit replaces any workspace that is still waiting. Only one goroutine may call it.
func (c *checker) submit(files workspace) {
	select {
	case <-c.latest:
	default:
	}
	c.latest <- files
}

func (c *checker) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case files := <-c.latest:
			c.check(ctx, files)
			err := cli.Guard(func() error {
				c.publish(files)
				return nil
			})
			if err != nil {
				c.log("%v", err)
			}
		}
		// The compiler reports CUE that takes this much, but only the end of the process stops it.
		if liveHeap() > c.heapLimit {
			err := errors.New("the language server is stopping because a plan takes too much memory; " +
				"fix the plan, then restart the server")
			c.notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{
				Type: protocol.MessageTypeError, Message: "dzplan: " + err.Error(),
			})
			return err
		}
	}
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (c *checker) check(ctx context.Context, files workspace) {
	checked := map[uri.URI]*analysis{}
	for u, doc := range files.open {
		if old := c.checked[u]; old != nil && old.isCurrent(files, doc) {
			checked[u] = old
			continue
		}
		err := cli.Guard(func() error {
			a := analyze(ctx, files, doc, doc.content)
			checked[u] = a // if lint fails, the compiler's findings still stand
			if a.Program != nil && a.Program.Plan != nil {
				a.Diagnostics = slices.Concat(a.Diagnostics, lint.Check(a.Program, lint.Options{}).Diagnostics).Sorted()
			}
			return nil
		})
		if err != nil {
			c.log("checking %s: %v", doc.path, err)
		}
	}
	c.checked = checked
}

// publish sends what differs from the last time. An open file shows its own
// diagnostics, and those that other open plans find in it.
func (c *checker) publish(files workspace) {
	now := map[uri.URI]*protocol.PublishDiagnosticsParams{}
	for _, doc := range files.documents() {
		list := []protocol.Diagnostic{}
		if a := c.checked[doc.uri]; a != nil {
			for _, d := range a.Diagnostics {
				list = append(list, a.diagnostic(a.moveToDocument(d)))
			}
		}
		for _, other := range files.documents() {
			if a := c.checked[other.uri]; a != nil && other != doc {
				list = appendFoundIn(list, doc, a)
			}
		}
		now[doc.uri] = &protocol.PublishDiagnosticsParams{
			URI: doc.uri, Version: protocol.NewOptional(doc.version), Diagnostics: list,
		}
		if !reflect.DeepEqual(now[doc.uri], c.published[doc.uri]) {
			c.notify(protocol.MethodTextDocumentPublishDiagnostics, now[doc.uri])
		}
	}
	for u := range c.published {
		if now[u] == nil {
			c.notify(protocol.MethodTextDocumentPublishDiagnostics, &protocol.PublishDiagnosticsParams{
				URI: u, Diagnostics: []protocol.Diagnostic{},
			})
		}
	}
	c.published = now
}

// appendFoundIn adds the errors that another file's analysis finds in doc,
// unless the list has that rule at that place.
func appendFoundIn(list []protocol.Diagnostic, doc *document, a *analysis) []protocol.Diagnostic {
	for _, d := range a.Diagnostics {
		if s := a.source(d.Range.File); s == nil || s.doc != doc || d.Severity == diag.Inconclusive {
			continue
		}
		found := a.diagnostic(d)
		isSame := func(old protocol.Diagnostic) bool {
			return old.Range == found.Range && old.Code == found.Code
		}
		if !slices.ContainsFunc(list, isSame) {
			list = append(list, found)
		}
	}
	return list
}
