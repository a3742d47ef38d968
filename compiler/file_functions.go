package compiler

// The functions that read files. Their results become constants of the IR, so a run reads nothing.

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"syscall"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
)

func pathArg(call *ir.Expr, what string) textArg {
	return textArg{
		what:    what,
		problem: call.Name + " reads files at compile time, so " + what + " must be a constant",
		fix:     "write it out, or take it from a constant list; to read a file during the run, use an exec stage",
	}
}

// forEachPath is forEachValue for a path that is relative to the plan.
func (c *checker) forEachPath(call *ir.Expr, spec textArg, compile func(location, diag.Range) *ir.Expr) *ir.Expr {
	return c.forEachValue(call.Args[0], spec, func(path string, at diag.Range) *ir.Expr {
		path = c.fromPlan(call.Args[0], path)
		if isAbsolute(path) {
			c.report(diag.Errorf(ruleid.TypeMismatch, at, "%q is an absolute path", path).
				WithFix("write a path relative to this plan"))
			return nil
		}
		return compile(c.where.resolve(path), at)
	})
}

// forEachFile reads each file that the first argument of a call can name.
func (c *checker) forEachFile(call *ir.Expr, compile func(syntax.Source) *ir.Expr) *ir.Expr {
	spec := pathArg(call, "the path")
	spec.absent = func(path string) bool {
		path = c.fromPlan(call.Args[0], path)
		return !isAbsolute(path) && isAbsent(c.loader.note(c.where.resolve(path)).err)
	}
	return c.forEachPath(call, spec, func(where location, at diag.Range) *ir.Expr {
		src, ok := c.useFile(where, at)
		if !ok {
			return nil
		}
		return compile(src)
	})
}

// useFile reads a file and records its use, or reports why it cannot be read.
func (c *checker) useFile(where location, at diag.Range) (syntax.Source, bool) {
	src, problem := c.loader.open(where, at)
	if problem != nil {
		c.report(*problem)
		return src, false
	}
	c.uses = append(c.uses, Use{Range: at, Definition: diag.Range{File: src.Name}})
	return src, true
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// orBad gives a call's result its type. A nil result is an error that has been reported.
func orBad(call, result *ir.Expr, t *types.Type) typed {
	if result == nil {
		return typed{bad(call.Range), t}
	}
	placed := *result
	placed.Range = call.Range
	return typed{&placed, t}
}

// text decodes a file that a call has read.
func (c *checker) text(call *ir.Expr, src syntax.Source) (string, bool) {
	data, diags := lang.Text(src.Name, src.Text)
	for _, d := range diags {
		c.report(d.WithRelated(call.Range, "it is read here"))
	}
	return string(data), diags == nil
}

func (c *checker) file(call *ir.Expr) typed {
	if !c.arity(call, 1, 1, "file(path)") {
		return orBad(call, nil, types.String)
	}
	return orBad(call, c.forEachFile(call, func(src syntax.Source) *ir.Expr {
		text, ok := c.text(call, src)
		if !ok {
			return nil
		}
		return constant(cty.StringVal(text), call.Range)
	}), types.String)
}

// fileBytes checks a call of a function that encodes a file's exact bytes.
func (c *checker) fileBytes(call *ir.Expr, encode func([]byte) string) typed {
	if !c.arity(call, 1, 1, call.Name+"(path)") {
		return orBad(call, nil, types.String)
	}
	return orBad(call, c.forEachFile(call, func(src syntax.Source) *ir.Expr {
		if len(src.Text) > limits.FileSize {
			c.report(diag.Errorf(ruleid.Syntax, call.Range, "%q is larger than the limit of %d MiB",
				src.Name, limits.FileSize>>20).WithFix("read it during the run, with an exec stage"))
			return nil
		}
		return constant(cty.StringVal(encode(src.Text)), call.Range)
	}), types.String)
}

func (c *checker) fileBase64(call *ir.Expr) typed {
	return c.fileBytes(call, base64.StdEncoding.EncodeToString)
}

func (c *checker) fileSHA256(call *ir.Expr) typed {
	return c.fileBytes(call, func(data []byte) string {
		sum := sha256.Sum256(data)
		return hex.EncodeToString(sum[:])
	})
}

func (c *checker) fileExists(call *ir.Expr) typed {
	if !c.arity(call, 1, 1, "fileexists(path)") {
		return orBad(call, nil, types.Bool)
	}
	exists := func(where location, at diag.Range) *ir.Expr {
		if isAbsent(c.loader.note(where).err) {
			return constant(cty.False, call.Range)
		}
		if _, ok := c.useFile(where, at); !ok {
			return nil
		}
		return constant(cty.True, call.Range)
	}
	return orBad(call, c.forEachPath(call, pathArg(call, "the path"), exists), types.Bool)
}

func (c *checker) fileSet(call *ir.Expr) typed {
	set := types.Set(types.String)
	if !c.arity(call, 2, 2, "fileset(path, pattern)") {
		return orBad(call, nil, set)
	}
	list := func(dir location, _ diag.Range) *ir.Expr {
		return c.forEachValue(call.Args[1], pathArg(call, "the pattern"), func(pattern string, at diag.Range) *ir.Expr {
			names, err := c.loader.glob(dir, pattern)
			if err != nil {
				c.report(diag.Errorf(ruleid.TypeMismatch, at, "cannot list %q in %q: %v", pattern, dir.name, err).
					WithFix(`write a pattern such as "*.md" or "api/**/*.{go,md}" for files that you can read`))
				return nil
			}
			found := &ir.Expr{Op: ir.OpTuple, Range: call.Range}
			for _, name := range names {
				c.loader.noteName(dir.join(name))
				found.Args = append(found.Args, constant(cty.StringVal(name), call.Range))
			}
			return &ir.Expr{Op: ir.OpConvert, Type: set, Args: []*ir.Expr{found}, Range: call.Range}
		})
	}
	return orBad(call, c.forEachPath(call, pathArg(call, "the path"), list), set)
}
