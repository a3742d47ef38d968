package doctorcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
	"dzplan/lang/diag"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

const (
	versionTimeout = 20 * time.Second
	probeTimeout   = 2 * time.Minute
)

type backendCheck struct {
	check
	Protocol   string `json:"protocol"`
	Family     string `json:"family"`
	Installed  bool   `json:"installed"`
	Version    string `json:"version,omitempty"`
	Tested     string `json:"tested,omitempty"`
	Credential string `json:"credential,omitempty"`
	Billing    string `json:"billing,omitempty"` // metered, subscription or unknown
	Probe      *probe `json:"probe,omitempty"`

	// Ready is whether a call should work, as far as is known.
	Ready bool `json:"ready"`

	families        []string // that its calls count as
	lacksCredential bool     // it would be ready, but no credential was found
}

type probe struct {
	Seconds float64        `json:"seconds"`
	Model   string         `json:"model,omitempty"`
	Usage   backend.Usage  `json:"usage,omitzero"`
	Fault   *backend.Fault `json:"fault,omitempty"`
}

func (d *doctor) checkBackend(ctx context.Context, b *ir.Backend, status backend.Status) *backendCheck {
	c := &backendCheck{
		check:     check{Name: b.Name, Level: levelOK},
		Protocol:  b.Protocol,
		Family:    b.Family,
		Installed: status.Installed,
		families:  b.Route("").Families(),
	}
	if !status.Installed {
		l := levelAbsent
		if b.Range != (diag.Range{}) {
			l = levelWarning
		}
		c.Found = "not installed"
		c.add(l, c.Found, status.Remedy)
		return c
	}

	c.Credential = status.Credential
	c.Ready = true
	d.checkVersion(ctx, c, b)
	if b.KeyEnv != "" && strings.TrimSpace(os.Getenv(b.KeyEnv)) == "" {
		c.Ready = false
		c.Credential = "" // with key_env, it uses no other
		c.add(levelWarning, b.KeyEnv+" is not set, and key_env names it", "set "+b.KeyEnv+" to the API key")
	}
	if c.Ready {
		d.checkSetup(ctx, c, b)
	}
	var answered string
	if d.probe && c.Ready {
		answered = d.checkCall(ctx, c, b)
	} else if c.Ready && c.Credential == "" && c.Tested != "" {
		c.Ready = false
		c.lacksCredential = true
		c.add(levelWarning, "no credential was found, though it may keep one where dzplan cannot see",
			loginRemedy(b)+"; `dzplan doctor --probe` tells for sure")
	}

	billing := ""
	switch {
	case c.Tested != "" && c.Credential == "" && b.Billing == "":
		c.Billing = "unknown"
	case status.Metered:
		c.Billing = "metered"
		billing = "billed per call"
		if !status.Priced {
			billing += ", at a cost that is unknown without a price"
		}
	case c.Credential != "" || b.Billing != "":
		c.Billing = "subscription"
		billing = "on a subscription"
	default:
		c.Billing = "unknown"
	}
	c.Found = humanize.Join("; ", "family "+b.Family, c.describeVersion(), c.describeCredential(), billing, answered)
	return c
}

func (c *backendCheck) describeVersion() string {
	switch c.Version {
	case "":
		return ""
	case c.Tested:
		return "version " + c.Version + ", as tested"
	}
	return "version " + c.Version
}

func (c *backendCheck) describeCredential() string {
	if c.Credential == "" {
		return "no known credential"
	}
	return "uses " + c.Credential
}

func (d *doctor) checkVersion(ctx context.Context, c *backendCheck, b *ir.Backend) {
	ctx, cancel := d.withTimeout(ctx, versionTimeout)
	defer cancel()
	var err error
	c.Version, c.Tested, err = d.host.Version(ctx, b)
	install := "install version " + c.Tested + " of " + b.Protocol
	switch order := compareVersions(c.Version, c.Tested); {
	case err != nil:
		c.Ready = false
		c.add(levelError, humanize.FirstLine(detailOf(err)),
			"see that `"+strings.Join(commandOf(b), " ")+" --version` works, or "+install)
	case c.Tested == "":
	case c.Version == "":
		c.add(levelWarning, "--version names no version", "see that the command is "+b.Protocol+"'s CLI")
	case order < 0:
		c.add(levelWarning, "it is older than the tested "+c.Tested+", and may lack a flag that dzplan passes", install)
	case order > 0:
		c.add(levelWarning, "it is newer than the tested "+c.Tested,
			"try it with `dzplan doctor --probe`, and if that fails "+install)
	}
}

// checkSetup reports what the backend's driver can find wrong without a call, such as a sandbox that cannot start.
func (d *doctor) checkSetup(ctx context.Context, c *backendCheck, b *ir.Backend) {
	ctx, cancel := d.withTimeout(ctx, versionTimeout)
	defer cancel()
	fault := d.host.Check(ctx, b)
	if fault == nil || fault.Class == backend.Login && c.Credential == "" { // that has a warning of its own
		return
	}
	if fault.Class == backend.NotInstalled && d.probe { // the probe reports it
		return
	}
	level := levelError
	if fault.Class == backend.Login || fault.Class == backend.NotInstalled {
		level = levelWarning
	}
	c.Ready = false
	problem, remedy, found := strings.Cut(humanize.FirstLine(fault.Detail), "; ")
	if !found {
		remedy = remedyFor(fault, b)
	}
	c.add(level, problem, remedy)
}

func commandOf(b *ir.Backend) []string {
	if len(b.Command) == 0 {
		return []string{b.Protocol}
	}
	return b.Command
}

// checkCall probes a backend, and says how it answered.
func (d *doctor) checkCall(ctx context.Context, c *backendCheck, b *ir.Backend) string {
	ctx, cancel := d.withTimeout(ctx, probeTimeout)
	defer cancel()
	began := time.Now()
	reply := d.host.Probe(ctx, b)
	took := time.Since(began)
	if reply.Fault == nil && strings.TrimSpace(reply.Text) == "" {
		reply.Fault = &backend.Fault{Class: backend.BadOutput, Detail: "the reply is empty"}
	}
	c.Probe = &probe{took.Round(time.Millisecond).Seconds(), reply.Model, reply.Usage, reply.Fault}
	if f := reply.Fault; f != nil {
		c.Ready = false
		c.add(levelError, fmt.Sprintf("the probe failed: %s: %s", f.Class, humanize.FirstLine(f.Detail)), remedyFor(f, b))
		return ""
	}
	if b.Family == vendors.ByModel {
		c.families = b.Route(reply.Model).Families()
	} else if own := ir.FamilyOf(reply.Model); own != "" && !slices.Contains(c.families, own) {
		c.families = append(c.families, own)
		c.add(levelWarning, "the model that answered is of the family "+own+", so its work counts as that family's too",
			"point it at a model of its own family, or correct its family in dzplan.hcl")
	}
	return humanize.Join(" as ", "answered in "+humanize.Duration(took), humanize.FirstLine(reply.Model))
}

func remedyFor(f *backend.Fault, b *ir.Backend) string {
	switch f.Class {
	case backend.Login:
		return loginRemedy(b)
	case backend.UsageLimit:
		if f.ResetsAt.IsZero() {
			return "wait until the limit resets, or use another account"
		}
		return "wait until " + humanize.Timestamp(f.ResetsAt) + ", or use another account"
	case backend.Transient:
		return "check the network and any proxy, and try again"
	case backend.Timeout:
		return "check the network and any proxy, or allow longer with --timeout"
	}
	return "fix what it names; a backend block in dzplan.hcl sets the command, url and model"
}

func loginRemedy(b *ir.Backend) string {
	if b.KeyEnv != "" {
		return "set " + b.KeyEnv + " to a valid API key"
	}
	cli, isVendor := vendors.CLI(b.Protocol)
	switch {
	case !isVendor:
		return "give it a credential, by key_env or pass_env in its backend block"
	case b.ConfigDir != "":
		return cli.Login + " (its login is kept in " + b.ConfigDir + ")"
	}
	return cli.Login
}

func detailOf(err error) string {
	if failure, ok := errors.AsType[*run.Failure](err); ok {
		return failure.Detail
	}
	return err.Error()
}
