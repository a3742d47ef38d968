package effect

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/lazyregexp"
)

// Service asks for a program to be started and to get ready. It then runs until
// a [StopService] for Order.Stage, or until the invocation ends. Env may hold a [SecretRef].
type Service struct {
	Ref     ServiceRef        `json:"ref"`
	Argv    []string          `json:"argv"`
	Ready   []string          `json:"ready,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	PassEnv []string          `json:"pass_env,omitempty"`
	Dir     string            `json:"dir,omitempty"`
	Timeout time.Duration     `json:"timeout"` // for getting ready
}

// ServiceResult is the result of a Service.
type ServiceResult struct{}

// Trees implements Effect.
func (*Service) Trees() []Tree { return nil }

// Trees implements Result.
func (ServiceResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (s *Service) ReplaceText(replace func(string) string) {
	replaceInLists(replace, s.Argv, s.Ready)
	for name, value := range s.Env {
		s.Env[name] = replace(value)
	}
}

func (*Service) key() string                          { return "service" }
func (*Service) newResult() Result                    { return &ServiceResult{} }
func (*Service) yields(ServiceResult)                 {}
func (s *Service) dispatch(h Handler) (Result, error) { return boxed(h.Service(s)) }

// StopService asks for the service of Order.Stage to be stopped, if it is running.
// It fails if the service has ended by itself.
type StopService struct{}

// Trees implements Effect.
func (*StopService) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (*StopService) ReplaceText(func(string) string) {}

func (*StopService) key() string                          { return "stop_service" }
func (*StopService) newResult() Result                    { return &ServiceResult{} }
func (*StopService) yields(ServiceResult)                 {}
func (s *StopService) dispatch(h Handler) (Result, error) { return boxed(h.StopService(s)) }

// A UsedService is a service that an order needs. It is complete, so that a host
// whose orders share no machine can start the service for each of them.
type UsedService struct {
	Service
	Stage     ir.Address  `json:"stage"`
	Workspace ir.Address  `json:"workspace,omitempty"`
	Sandbox   *ir.Sandbox `json:"sandbox,omitempty"`

	Uses []ir.Address `json:"uses,omitempty"` // other services, which come earlier in the order's list
}

// A ServiceRef is what the engine computes with in place of a service's port, which
// may differ at each start. It is a number, so that it has the port's type, and its
// 15 digits depend on the run's salt, so that no other text has them.
type ServiceRef int64

// NewServiceRef returns the reference of one instance of a service with one definition.
func NewServiceRef(salt string, stage ir.Address, key string) ServiceRef {
	sum := sha256.Sum256([]byte(salt + " " + string(stage) + " " + key))
	return ServiceRef(987e12 + binary.BigEndian.Uint64(sum[:])%1e11*10 + 1)
}

// serviceRefs also matches the form with an exponent, which format's %v gives.
var serviceRefs = lazyregexp.New(`9\.?87\d{11}1`)

// ServiceRefsIn returns what may be references in a text, be they for ports or logs.
func ServiceRefsIn(text string) (refs []ServiceRef) {
	for _, match := range serviceRefs().FindAllString(text, -1) {
		n, _ := strconv.ParseInt(strings.Replace(match, ".", "", 1), 10, 64) // it has only digits
		refs = append(refs, ServiceRef(n))
	}
	return refs
}

// Log returns what stands for the service's log. The quote shows whether it has passed through jsonencode.
func (r ServiceRef) Log() string { return `[log "` + strconv.FormatInt(int64(r), 10) + "]" }

// ServiceValues are what a running service gives.
type ServiceValues struct {
	Port int
	Log  string
}

// FillIn returns a copy of the order's effect with the values of services in place of their references.
func (o Order) FillIn(services map[ServiceRef]ServiceValues) (Effect, error) {
	var pairs []string
	for _, ref := range slices.Sorted(maps.Keys(services)) {
		v := services[ref]
		port := strconv.Itoa(v.Port)
		pairs = append(pairs, ref.Log(), v.Log, insideJSON(ref.Log()), insideJSON(v.Log),
			strconv.FormatInt(int64(ref), 10), port, strconv.FormatFloat(float64(ref), 'e', -1, 64), port)
	}
	// The engine still holds the effect's lists and maps.
	encoded, err := json.Marshal(o)
	var clone Order
	if err == nil {
		err = json.Unmarshal(encoded, &clone)
	}
	if err != nil {
		return nil, err
	}
	clone.Effect.ReplaceText(strings.NewReplacer(pairs...).Replace)
	return clone.Effect, nil
}

// TakesServices reports whether an effect is a stage's own work, for which its services must run.
func TakesServices(e Effect) bool {
	switch e.(type) {
	case *Call, *Command, *Barrier, *Save, *Service:
		return true
	}
	return false
}
