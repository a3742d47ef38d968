package loopplan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"dzplan/internal/diag"
	"dzplan/internal/spell"
)

// RuleIdent is the rule of two step ids that the format cannot tell apart.
const RuleIdent = "IDENT-1"

// A shape checks a value against part of the schema.
type shape func(*value) diag.List

// fields are an object's shapes by key. A key that ends in * is required.
type fields map[string]shape

// checkShape checks a document against the format's schema, which allows no unknown
// key.
func checkShape(doc *value) diag.List {
	if schema := doc.get("schema"); doc.typ == typeObject && schema == nil && doc.get("steps") == nil {
		return diag.List{
			doc.errorf(RuleParse, `this is not a plan: it has no "schema" and no "steps"`).
				WithFix(`a JSON plan has "schema": %q`, Schema),
		}
	}
	return append(planShape()(doc), checkIDs(doc.get("steps"))...)
}

func planShape() shape {
	text := of(typeString)
	flag := of(typeBool)
	texts := array(of(typeString))
	nonEmpty := where(typeString, "must not be empty", func(v *value) bool { return v.text != "" })
	number := where(typeNumber, "must be finite", func(v *value) bool { return !math.IsInf(v.number(), 0) })
	name := func(letters, described string) shape {
		return where(typeString, "must be 1 to 64 "+described+`, digits, "_", ".", ":" and "-"`, func(v *value) bool {
			return len(v.text) <= 64 && madeOf(v.text, letters+digits+"_.:-")
		})
	}
	step := extensible(fields{
		"stepId*": name(lowercase, "lower-case letters"),
		"kind*":   oneOf("agent", "gate", "fanout", "join", "pause"),
		"phase*":  nonEmpty, "title": text, "deps": texts,
		"budget": object(fields{"maxAgents*": number}),

		"prompt": text, "tools": texts, "model": orNull(text),
		"artifacts":   object(fields{"reads": texts, "writes": texts}),
		"deliverable": oneOf("return-value", "file"),
		"idempotent":  flag, "cacheable": flag, "checkpoint": flag,
		"retry": object(fields{
			"maxAttempts*": where(typeNumber, "must be a whole number from 1", func(v *value) bool {
				return isWhole(v) && v.number() >= 1
			}),
			"retryableFailureClasses": array(oneOf("timeout", "transport", "malformed-output", "policy-refusal")),
			"initialDelayMs":          number, "backoffMultiplier": number, "maxDelayMs": number,
			"jitter": oneOf("none", "full", "deterministic"),
		}),
		"cache": object(fields{
			"enabled*": flag, "ttl": text, "invalidateOn": texts,
			"keyedOn*": oneOf("workflowVersion+stageVersion+normalizedInput+model+" +
				"promptHash+toolSchemaHash+parameters+artifactHashes"),
		}),
		"dispatch":    oneOf("inline", "codex-wrapper", "codex-exec"),
		"concurrency": oneOf("barrier", "pipeline"),
		"pauseState":  text,
	})
	return extensible(fields{
		"schema*": oneOf(Schema), "name*": nonEmpty, "description*": nonEmpty, "whenToUse*": nonEmpty,
		"steps*": both(where(typeArray, "must not be empty", func(v *value) bool { return len(v.elems) > 0 }),
			array(step)),
		"gates": array(object(fields{"stepId*": text, "kind*": text, "failRoute": text, "maxRedos": number})),
		"fanouts": array(object(fields{
			"stage*": text, "registry*": array(name(wordChars, "letters")), "maxFanout*": number, "chain": texts,
			"dedup": flag, "overflow": oneOf("window", "truncate"), "truncateReason": text, "reasonRequired": flag,
		})),
		"joins": array(object(fields{
			"stage*": text, "forStage*": text, "joinPolicy*": text, "onInvalid": text,
			"branchSchema": object(fields{"caveats": texts}),
		})),
		"pauses":        array(object(fields{"state*": text, "resumeArg*": text, "payloadSchema": of(typeObject)})),
		"checkpointing": object(fields{"enabled*": flag, "schemaVersion": text}),
		"subsystems": object(fields{
			"checkpoints": flag, "trainingPairs": flag, "usageAdaptive": flag,
			"challengePanel": flag, "codexDispatch": flag,
		}),
		"trace": object(fields{"emit*": flag}),
	})
}

func isWhole(v *value) bool {
	return v.number() == math.Trunc(v.number()) && !math.IsInf(v.number(), 0)
}

func of(typ jsonType) shape {
	return func(v *value) diag.List {
		if v.typ == typ {
			return nil
		}
		d := v.errorf(RuleParse, "must be %s, not %s", typ, v.typ)
		if v.typ == typeNull {
			d = d.WithFix("give a value or leave it out; only `model` may be null")
		}
		return diag.List{d}
	}
}

// both tries the second shape only on a value that has the first.
func both(first, second shape) shape {
	return func(v *value) diag.List {
		if diags := first(v); diags != nil {
			return diags
		}
		return second(v)
	}
}

func orNull(s shape) shape {
	return func(v *value) diag.List {
		if v.typ == typeNull {
			return nil
		}
		return s(v)
	}
}

func where(typ jsonType, message string, test func(*value) bool) shape {
	return both(of(typ), func(v *value) diag.List {
		if test(v) {
			return nil
		}
		return diag.List{v.errorf(RuleParse, "%s", message)}
	})
}

func oneOf(choices ...string) shape {
	return both(of(typeString), func(v *value) diag.List {
		if slices.Contains(choices, v.text) {
			return nil
		}
		return diag.List{
			v.errorf(RuleParse, "%.64q is not one of its values", v.text).WithFix("%s", spell.Hint(v.text, choices)),
		}
	})
}

func array(elem shape) shape {
	return both(of(typeArray), func(v *value) (diags diag.List) {
		for _, e := range v.elems {
			diags = append(diags, elem(e)...)
		}
		return diags
	})
}

func object(known fields) shape     { return known.shape(false) }
func extensible(known fields) shape { return known.shape(true) }

func (known fields) shape(extensions bool) shape {
	shapes, required := fields{}, []string{}
	for key, s := range known {
		key, must := strings.CutSuffix(key, "*")
		shapes[key] = s
		if must {
			required = append(required, key)
		}
	}
	keys := slices.Collect(maps.Keys(shapes))
	return both(of(typeObject), func(v *value) (diags diag.List) {
		for _, e := range v.elems {
			switch key := e.key.text; {
			case shapes[key] != nil:
				diags = append(diags, shapes[key](e)...)
			case !strings.HasPrefix(key, "x-"):
				diags = append(diags, e.keyErrorf(RuleParse, "unknown key").WithFix("%s", spell.Hint(key, keys)))
			case !extensions:
				diags = append(diags, e.keyErrorf(RuleParse, "an x- key is allowed only on the plan or on a step").
					WithFix("move it there"))
			}
		}
		for _, key := range required {
			if v.get(key) == nil {
				diags = append(diags, diag.Errorf(RuleParse, v.at, "%s.%s: the required key is missing", v.path(), key).
					WithFix("add %q", key))
			}
		}
		return diags
	})
}

// checkIDs reports ids that are the same, as written or as identifiers.
func checkIDs(steps *value) (diags diag.List) {
	seen := map[string]*value{}
	for _, step := range steps.list() {
		id := step.get("stepId")
		if id.str() == "" {
			continue
		}
		identifier := jsIdentifier(id.text)
		switch first := seen[identifier]; {
		case first == nil:
			seen[identifier] = id
		case first.text == id.text:
			diags = append(diags, id.errorf(RuleParse, "duplicate stepId %.64q", id.text).
				WithRelated(first.at, "first used here").
				WithFix("rename one"))
		default:
			diags = append(diags, id.errorf(RuleIdent, "%.64q and %.64q lower to one identifier", first.text, id.text).
				WithRelated(first.at, "the other").
				WithFix("rename one"))
		}
	}
	return diags
}

// jsIdentifier is the JavaScript identifier that the format makes of an id.
func jsIdentifier(id string) string {
	if plain := keep(id, wordChars); plain != id {
		return fmt.Sprintf("%s_%.4x", plain, sha256.Sum256([]byte(id)))
	}
	return id
}

// keep replaces each character of s that is not among chars by an underscore.
func keep(s, chars string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(chars, r) {
			return r
		}
		return '_'
	}, s)
}
