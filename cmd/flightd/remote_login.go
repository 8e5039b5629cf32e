package main

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/fault"
)

// remoteFlags say how to reach a server and log in. No flag takes a secret, which other users
// could read in the list of processes.
type remoteFlags struct {
	url                           string
	ca, cert, key                 string
	user, passwordFile, tokenFile string
}

// register returns the flags' names.
func (f *remoteFlags) register(cmd *cobra.Command) []string {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "server", "", "the `URL` of a server: grpc://HOST:PORT or grpc+tls://HOST:PORT")
	flags.StringVar(&f.ca, "tls-ca", "", "trust the authorities in this PEM `file`, not the system's")
	flags.StringVar(&f.cert, "tls-client-cert", "", "the PEM `file` of a client certificate")
	flags.StringVar(&f.key, "tls-client-key", "", "the PEM `file` of its private key")
	flags.StringVar(&f.user, "user", "", "log in under this `name`, with --password-file, $FLIGHTD_PASSWORD or a prompt")
	flags.StringVar(&f.passwordFile, "password-file", "", "a `file` whose first line is the password")
	flags.StringVar(&f.tokenFile, "token-file", "", "a `file` whose first line is a token or JWT; or set $FLIGHTD_TOKEN")
	return []string{"server", "tls-ca", "tls-client-cert", "tls-client-key", "user", "password-file", "token-file"}
}

// isChosen reports whether a command is to use the server, and not the warehouse.
func (f *remoteFlags) isChosen(cmd *cobra.Command, w *warehouseFlags) (bool, error) {
	if cmd.Flag("warehouse").Changed && cmd.Flag("server").Changed {
		return false, errors.New("give --server or --warehouse, not both")
	}
	for _, name := range []string{"catalogs", "allow-path", "blob-path"} {
		if cmd.Flag(name).Changed && cmd.Flag("server").Changed {
			return false, errors.New("give --" + name + " to the server, or use --warehouse")
		}
	}
	switch chosen := f.url != "" && !cmd.Flag("warehouse").Changed; {
	case chosen && w.readOnly: // from the environment too: it must not seem to protect
		return false, errors.New("give --read-only to the server, or use --warehouse")
	case !chosen && (cmd.Flag("user").Changed || cmd.Flag("token-file").Changed):
		return false, errors.New("a login needs --server: on a warehouse, no grants apply")
	default:
		return chosen, nil
	}
}

// dialing returns the server's address and how to dial it.
func (f *remoteFlags) dialing(cmd *cobra.Command) (address string, options []grpc.DialOption, err error) {
	host, port, encrypted, err := parseServerURL(f.url)
	if err != nil {
		return "", nil, err
	}
	transport, err := f.transport(encrypted)
	if err != nil {
		return "", nil, err
	}
	options = append(options, grpc.WithTransportCredentials(transport))
	header, err := f.authorization(cmd)
	if err != nil || header == "" {
		return net.JoinHostPort(host, port), options, err
	}
	if !encrypted {
		if !login.IsLoopback(host) {
			return "", nil, fmt.Errorf("credentials would travel to %s in clear; use grpc+tls://", host)
		}
		host, options = pinLocalhost(host), append(options, grpc.WithNoProxy())
	}
	return net.JoinHostPort(host, port), append(options, grpc.WithPerRPCCredentials(header)), nil
}

func parseServerURL(url string) (host, port string, encrypted bool, err error) {
	const forms = "grpc://HOST:PORT or grpc+tls://HOST:PORT"
	scheme, address, hasScheme := strings.Cut(strings.TrimSuffix(url, "/"), "://")
	if !hasScheme {
		scheme, address = "grpc", scheme
	}
	if scheme != "grpc" && scheme != "grpc+tcp" && scheme != "grpc+tls" {
		return "", "", false, fmt.Errorf("%w; use %s", fault.Unsupportedf("a server at %s://", scheme), forms)
	}
	if strings.Contains(address, "@") {
		return "", "", false, errors.New("--server takes no credentials; use --user or --token-file")
	}
	if host, port, err = net.SplitHostPort(address); err != nil {
		return "", "", false, fmt.Errorf("--server takes %s: %w", forms, err)
	}
	return host, port, scheme == "grpc+tls", nil
}

func (f *remoteFlags) transport(encrypted bool) (credentials.TransportCredentials, error) {
	if !encrypted && f.ca+f.cert+f.key != "" {
		return nil, errors.New("--tls-ca and --tls-client-cert need a server at grpc+tls://")
	} else if !encrypted {
		return insecure.NewCredentials(), nil
	}
	config, err := f.tlsConfig()
	if err != nil {
		return nil, err
	}
	return credentials.NewTLS(config), nil
}

func (f *remoteFlags) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.ca != "" {
		pem, err := os.ReadFile(f.ca)
		if err == nil {
			config.RootCAs, err = login.Authorities(pem)
		}
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
	}
	if (f.cert == "") != (f.key == "") {
		return nil, errors.New("give both --tls-client-cert and --tls-client-key")
	} else if f.cert != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// authorization is the value of that header, for every call.
type authorization string

func (a authorization) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": string(a)}, nil
}

// RequireTransportSecurity leaves the rule to dialing, which lets loopback do without.
func (authorization) RequireTransportSecurity() bool { return false }

func (f *remoteFlags) authorization(cmd *cobra.Command) (authorization, error) {
	if cmd.Flag("user").Changed && cmd.Flag("token-file").Changed {
		return "", errors.New("give --user or --token-file, not both")
	}
	if f.user == "" && cmd.Flag("password-file").Changed {
		return "", errors.New("--password-file needs --user")
	}
	if f.user == "" || cmd.Flag("token-file").Changed {
		token, err := secretFrom(f.tokenFile, "token")
		if err != nil || token == "" {
			return "", err
		}
		return authorization("Bearer " + strings.TrimSpace(token)), nil
	}
	password, err := secretFrom(f.passwordFile, "password")
	if fd, interactive := terminalOf(cmd); err == nil && password == "" && interactive {
		password, err = promptSecret(cmd, fd, "Password: ")
	} else if err == nil && password == "" {
		err = errors.New("--user needs a password: give --password-file or set " + variableOf("password"))
	}
	return authorization("Basic " + base64.StdEncoding.EncodeToString([]byte(f.user+":"+password))), err
}

// secretFrom reads a secret from its file or, without one, from its variable.
func secretFrom(path, what string) (string, error) {
	if path == "" {
		return os.Getenv(variableOf(what)), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("--%s-file: %w", what, err)
	}
	defer file.Close()
	secret, err := readSecret(file)
	if err == nil && secret == "" {
		err = fmt.Errorf("--%s-file %s starts with an empty line", what, path)
	}
	return secret, err
}
