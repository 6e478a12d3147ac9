package harness

import (
	"context"

	"github.com/varodb/varo/sdk"
)

// sdkClient is a connection of Varo's own Go client.
type sdkClient struct{ *sdk.Client }

func dialSDK(ctx context.Context, address, namespace, token string) (Client, error) {
	db, err := sdk.Connect(ctx, address, sdk.Options{Token: token, Namespace: namespace, Database: database})
	return sdkClient{db}, err
}

func (c sdkClient) Send(ctx context.Context, r Request) error {
	vars, _ := r.Vars.(map[string]any)
	_, err := c.Query(ctx, r.Text, vars)
	return err
}

func (c sdkClient) Rows(ctx context.Context, r Request) ([]Row, error) {
	vars, _ := r.Vars.(map[string]any)
	records, err := sdk.Query[[]map[string]any](ctx, c.Client, r.Text, vars)
	rows := make([]Row, len(records))
	for i, fields := range records {
		if id, ok := fields["id"].(sdk.RecordID); ok {
			fields["id"] = id.Key
		}
		rows[i] = normalize(fields)
	}
	return rows, err
}
