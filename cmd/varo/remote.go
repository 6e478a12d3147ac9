package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/pflag"
)

const defaultEndpoint = "http://127.0.0.1:8000"

// remote is a server, and who we are to it.
type remote struct {
	endpoint                             string
	username, password, token, authLevel string
	namespace, database                  string
}

func (r *remote) registerEndpoint(flags *pflag.FlagSet, standard string) {
	flags.StringVarP(&r.endpoint, "endpoint", "e", standard, "the server's http, https, ws or wss URL")
}

func (r *remote) register(flags *pflag.FlagSet) {
	r.registerEndpoint(flags, defaultEndpoint)
	flags.StringVarP(&r.username, "username", "u", "", "user to sign in as (also --user)")
	flags.StringVarP(&r.password, "password", "p", "", "that user's password (also --pass)")
	flags.StringVarP(&r.token, "token", "t", "", "token to authenticate with")
	flags.StringVar(&r.authLevel, "auth-level", "root", "where the user is defined: root, namespace or database")
	flags.StringVar(&r.namespace, "namespace", "", "namespace to use (also --ns)")
	flags.StringVar(&r.database, "database", "", "database to use (also --db)")
	bindVariable(flags, "username", "USER")
	bindVariable(flags, "password", "PASS")
	bindVariables(flags, "token", "auth-level", "namespace", "database")
}

// newRequest returns a request for a route, with credentials and selection.
func (r *remote) newRequest(ctx context.Context, method, route string, body io.Reader) (*http.Request, error) {
	address, err := url.Parse(r.endpoint)
	if err == nil {
		address.Scheme = map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}[address.Scheme]
	}
	if err != nil || address.Scheme == "" || address.Host == "" {
		return nil, errors.New("--endpoint must be an http, https, ws or wss URL")
	}
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), "/rpc") + route
	request, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Surreal-NS", r.namespace)
	request.Header.Set("Surreal-DB", r.database)
	return request, r.addCredentials(request)
}

func (r *remote) addCredentials(request *http.Request) error {
	switch {
	case (r.username == "") != (r.password == ""):
		return errors.New("--user and --pass go together")
	case r.token != "" && r.username != "":
		return errors.New("give either --token or --user and --pass")
	case r.token != "":
		request.Header.Set("Authorization", "Bearer "+r.token)
	case r.username != "":
		request.SetBasicAuth(r.username, r.password)
	}
	switch level := r.authLevel; {
	case level == "" || level == "root":
	case (level == "namespace" || level == "ns") && r.namespace != "":
		request.Header.Set("Surreal-Auth-NS", r.namespace)
	case (level == "database" || level == "db") && r.namespace != "" && r.database != "":
		request.Header.Set("Surreal-Auth-NS", r.namespace)
		request.Header.Set("Surreal-Auth-DB", r.database)
	default:
		return errors.New("--auth-level must be root, namespace (with --ns) or database (with --ns and --db)")
	}
	return nil
}

// call sends a request, and passes the body of a successful response to read.
func (r *remote) call(ctx context.Context, method, route string, body io.Reader, read func(io.Reader) error) error {
	request, err := r.newRequest(ctx, method, route, body)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // It was only read.
	if response.StatusCode != http.StatusOK {
		return refusal(response)
	}
	return read(response.Body)
}

// refusal returns the error that a response reports.
func refusal(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if err != nil {
		return fmt.Errorf("the server answered %s: %w", response.Status, err)
	}
	var failure struct{ Information string }
	_ = json.Unmarshal(body, &failure) // Other bodies are shown as they are.
	return fmt.Errorf("the server answered %s: %s", response.Status, cmp.Or(failure.Information, string(body)))
}
