package login

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
)

// ServerTLS returns the TLS of every listener. With a clientCA file, each client must show a
// certificate that it vouches for. New connections follow changes to the files.
func ServerTLS(certFile, keyFile, clientCAFile string) (*tls.Config, error) {
	paths := []string{certFile, keyFile}
	if clientCAFile != "" {
		paths = append(paths, clientCAFile)
	}
	files, err := watch("TLS files", os.ReadFile, parseTLS, paths...)
	if err != nil {
		return nil, err
	}
	config := baseTLS()
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return files.current(), nil }
	return config, nil
}

func baseTLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}
}

func parseTLS(contents [][]byte) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(contents[0], contents[1])
	if err != nil {
		return nil, err
	}
	config := baseTLS()
	config.Certificates = []tls.Certificate{pair}
	if len(contents) > 2 {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.SessionTicketsDisabled = true // each connection answers to the present authorities
		config.ClientCAs, err = Authorities(contents[2])
	}
	return config, err
}

// Authorities returns the certificates in a CA file's content.
func Authorities(pem []byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, errors.New("the CA file holds no PEM certificate")
	}
	return pool, nil
}
