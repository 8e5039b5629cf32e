package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flightd/flightd/internal/auth/logintest"
)

func expectRefusal(t *testing.T, want, stdin string, args ...string) {
	t.Helper()
	if _, err := run(t, stdin, args...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v, want %q", args, err, want)
	}
}

// The rule is asked directly, so that no such address is ever bound.
func TestOtherAddressesNeedLoginsAndTLS(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                    "--proxy-provides tls,login",
		"--users u":                           "needs TLS (--tls-cert and --tls-key); if",
		"--tls-cert c":                        "needs logins (--users); if",
		"--tls-cert c --tls-client-ca a":      "needs logins",
		"--proxy-provides tls":                "needs logins",
		"--users u --proxy-provides login":    "needs TLS",
		"--users u --tls-cert c":              "",
		"--users u --proxy-provides tls":      "",
		"--tls-cert c --proxy-provides login": "",
		"--proxy-provides tls,login":          "",
	} {
		var f securityFlags
		cmd := &cobra.Command{}
		f.register(cmd)
		if err := cmd.ParseFlags(strings.Fields(flags)); err != nil {
			t.Fatal(err)
		}
		for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "host.invalid:0"} {
			if _, err := f.safeAddress("http", address); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s with %q: got %v, want %q", address, flags, err, want)
			}
		}
	}
}

func TestBadSecurityFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"warehouse/deep", "allowed"} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		expectOutput(t, "", "", "user", "add", "ada", "--no-password", "--users", dir+"/users.json")
	}
	if err := os.Symlink("warehouse/deep/users.json", "link"); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]string{
		"--tls-cert c":             "both --tls-cert and --tls-key",
		"--tls-client-ca a":        "needs --tls-cert",
		"--tls-cert c --tls-key k": "no such file",
		"--tls-cert c --tls-key warehouse/deep/users.json": "move it out",
		"--users missing":                                    "flightd user add",
		"--users warehouse/deep/users.json":                  "move it out",
		"--users link":                                       "move it out",
		"--users allowed/users.json --allow-path allowed":    "move it out",
		"--oidc-issuer http://127.0.0.1:1":                   "--oidc-audience",
		"--oidc-issuer http://127.0.0.1:1 --oidc-audience a": "needs --users",
		"--proxy-provides all":                               "takes tls, login",
	} {
		expectRefusal(t, want, "", strings.Fields("serve --listen 127.0.0.1:0 "+flags)...)
	}
}

func TestEveryServeFlagHasAVariable(t *testing.T) {
	newServeCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Annotations[hasVariable] == nil {
			t.Errorf("--%s has none", flag.Name)
		}
	})
}

func TestUserCommands(t *testing.T) {
	t.Setenv("FLIGHTD_USERS", filepath.Join(t.TempDir(), "users.json"))
	for _, command := range []string{
		"add ada --grant read:shop.orders --admin", "add bob", "add robot --no-password", "add group:sales", "passwd robot",
		"grant ada write:hr.* write:hr.* read:*", "revoke ada read:* admin", "grant group:sales admin", "remove bob",
	} {
		expectOutput(t, "", "a password\n", strings.Fields("user "+command)...)
	}
	secret, err := run(t, "", "user", "token", "create", "ada", "ci", "--expires-in", "90d")
	tokens, _ := run(t, "", "user", "token", "list")
	if err != nil || !regexp.MustCompile(`\nada +ci +\S+Z +\S+Z\n$`).MatchString(tokens) || strings.Contains(tokens, secret[8:20]) {
		t.Errorf("got %q, %v", tokens, err)
	}
	for command, want := range map[string]string{
		"add ada":                            "exists already",
		"add a:b":                            "colon",
		"add carl secret":                    "accepts 1 arg",
		"add carl --grant shop":              "shop",
		"remove adda":                        `did you mean "ada"`,
		"passwd group:sales":                 "takes no password",
		"grant ada read:x.* nonsense":        "nonsense",
		"revoke ada write:hr.people":         "has no grant",
		"revoke ada admin":                   "no admin",
		"token create ada ci":                "already",
		"token create ada x --expires-in 0d": "such as 12h",
		"token revoke ada x":                 "no token",
		"delete ada":                         "unknown command",
	} {
		expectRefusal(t, want, "a password\n", strings.Fields("user "+command)...)
	}
	expectRefusal(t, "8 to 1024 bytes", "", "user", "add", "carl")
	expectOutput(t, "", "", "user", "token", "revoke", "ada", "ci")
	expectOutput(t, "USER         PASSWORD  TOKENS  RIGHTS\n"+
		"ada          yes       0       read:shop.orders write:hr.*\n"+
		"group:sales  no        0       admin\n"+
		"robot        yes       0       \n", "", "user", "list")
}

func TestSQLLogsIn(t *testing.T) {
	t.Chdir(t.TempDir())
	ca, file := logintest.NewAuthority(t), logintest.NewUsers(t)
	file.Add("ada", " her password", "write:*")
	for name, content := range map[string]string{"password": " her password\r\n", "token": file.Token("ada", 0), "wrong": "x"} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	own := ca.Issue(t, "server")
	_, url, _ := serve(t, "--users", file.Path, "--tls-cert", own.CertFile, "--tls-key", own.KeyFile, "--tls-client-ca", ca.CertFile)
	as := func(name string, flags ...string) []string {
		pair := ca.Issue(t, name)
		return append([]string{"sql", "--server", url, "--format", "csv", "--tls-ca", ca.CertFile,
			"--tls-client-cert", pair.CertFile, "--tls-client-key", pair.KeyFile}, flags...)
	}
	const script = "USE d; SELECT count(*) AS n FROM t"
	expectOutput(t, "", "CREATE DATABASE d; CREATE TABLE d.t (id INT)", as("ada")...)
	expectOutput(t, "n\n0\n", script, as("proxy", "--user", "ada", "--password-file", "password")...)
	expectOutput(t, "n\n0\n", script, as("proxy", "--token-file", "token")...)
	expectRefusal(t, "cannot log in", script, as("proxy")...)
	expectRefusal(t, "wrong user name or password", script, as("ada", "--user", "ada", "--password-file", "wrong")...)
	expectRefusal(t, "needs a password", script, as("ada", "--user", "ada")...)
	expectRefusal(t, "unknown authority", script, as("ada", "--tls-ca", logintest.NewAuthority(t).CertFile)...)
	t.Setenv("FLIGHTD_PASSWORD", " her password")
	_, inClear, _ := serve(t, "--users", file.Path)
	expectOutput(t, "n\n0\n", script, "sql", "--server", inClear, "--format", "csv", "--user", "ada")
}

// Nothing is dialled here.
func TestCredentialsLeaveTheMachineOnlyOverTLS(t *testing.T) {
	t.Setenv("FLIGHTD_TOKEN", "secret")
	for url, allowed := range map[string]bool{
		"grpc://127.0.0.1:1": true, "localhost:1": true, "grpc+tls://192.0.2.1:1": true,
		"grpc://192.0.2.1:1": false, "grpc+tcp://host.invalid:1": false, ":1": false, "grpc+tls://ada:secret@localhost:1": false,
	} {
		var f remoteFlags
		cmd := &cobra.Command{}
		f.register(cmd)
		f.url = url
		if _, _, err := f.dialing(cmd); (err == nil) != allowed || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
