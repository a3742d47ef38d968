package temporal

import (
	"bytes"
	"context"
	"errors"

	commonpb "go.temporal.io/api/common/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/sdk/converter"

	"dzplan/runtime/internal/validate"
	"dzplan/runtime/temporal/internal/gitremote"
)

// gitStorage keeps payloads that are too large for the server on the git remote,
// among the files of the run that they belong to.
type gitStorage struct{ remote *gitremote.Remote }

func (gitStorage) Name() string { return "dzplan-git" }
func (gitStorage) Type() string { return "git" }

func (g gitStorage) Store(
	ctx converter.StorageDriverStoreContext, payloads []*commonpb.Payload,
) ([]converter.StorageDriverClaim, error) {
	target, ok := ctx.Target.(converter.StorageDriverWorkflowInfo)
	if !ok || len(payloads) == 0 {
		return nil, errors.New("cannot store a large payload that belongs to no run")
	}
	var objects gitremote.ObjectSet
	var claims []converter.StorageDriverClaim
	for _, p := range payloads {
		encoded, err := p.Marshal()
		if err != nil {
			return nil, err
		}
		id, err := g.remote.StoreFile(ctx.Context, bytes.NewReader(encoded))
		if err != nil {
			return nil, err
		}
		objects.Files = append(objects.Files, id)
		claim := map[string]string{"run": target.WorkflowID, "file": id}
		claims = append(claims, converter.StorageDriverClaim{ClaimData: claim})
	}
	refs := g.remote.RunRefs(target.WorkflowID)
	return claims, ctx.GetLimiter().Permit(ctx.Context, payloads[0], func() error {
		if refs.Push(ctx.Context, "", objects) == nil {
			return nil
		}
		return refs.Push(ctx.Context, "", objects) // a concurrent push of the same ref can fail the first try
	})
}

func (g gitStorage) Retrieve(
	ctx converter.StorageDriverRetrieveContext, claims []converter.StorageDriverClaim,
) ([]*commonpb.Payload, error) {
	payloads := make([]*commonpb.Payload, len(claims))
	for i, claim := range claims {
		err := ctx.GetLimiter().Permit(ctx.Context, claim, func() (err error) {
			payloads[i], err = g.read(ctx.Context, claim.ClaimData)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return payloads, nil
}

func (g gitStorage) read(ctx context.Context, claim map[string]string) (*commonpb.Payload, error) {
	if err := validate.ID(claim["run"]); err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if err := g.remote.RunRefs(claim["run"]).Read(ctx, &encoded, claim["file"]); err != nil {
		return nil, err
	}
	payload := &commonpb.Payload{}
	return payload, payload.Unmarshal(encoded.Bytes())
}

// decode reads a payload of a history event, which the SDK does not retrieve from git.
func (g gitStorage) decode(ctx context.Context, payload *commonpb.Payload, value any) error {
	codec := converter.GetDefaultDataConverter()
	var reference sdkpb.ExternalStorageReference
	messageType := string(payload.GetMetadata()[converter.MetadataMessageType])
	if messageType != string(reference.ProtoReflect().Descriptor().FullName()) {
		return codec.FromPayload(payload, value)
	}
	if err := codec.FromPayload(payload, &reference); err != nil {
		return err
	}
	stored, err := g.read(ctx, reference.GetClaimData())
	if err != nil {
		return err
	}
	return codec.FromPayload(stored, value)
}
