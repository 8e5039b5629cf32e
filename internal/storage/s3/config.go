package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/flightd/flightd/internal/fault"
)

// Config says how to reach a store.
type Config struct {
	// Options are Paimon's, such as s3.endpoint and fs.oss.accessKeyId. Unknown ones are ignored.
	Options map[string]string
	// Refresh, if set, is the only source of credentials. It returns options that hold keys, and
	// when those expire. It is called before the first request, shortly before each expiry, and
	// when the store calls a token expired.
	Refresh func(context.Context) (options map[string]string, expires time.Time, err error)
	// WritableDir is where the store is tested before the first write, if the keys cannot write to the top.
	WritableDir string
}

// The spellings of each setting that Java, Hadoop and pypaimon know, after one of the prefixes.
var (
	prefixes = map[string][]string{"s3": {"s3.", "s3a.", "fs.s3a.", "fs.s3."}, "oss": {"fs.oss."}}

	accessKey = []string{"access-key", "access.key", "accessKeyId"}
	secretKey = []string{"secret-key", "secret.key", "accessKeySecret"}
	token     = []string{"session-token", "session.token", "security-token", "security.token", "securityToken"}
	endpoint  = []string{"endpoint"}
	region    = []string{"region", "endpoint.region"}
	pathStyle = []string{"path-style-access", "path.style.access"}
	profile   = []string{"profile"}
	metadata  = []string{"metadata-credentials"}
	timeout   = []string{"request-timeout"}
)

func spellings(scheme string, settings ...[]string) (names []string) {
	for _, prefix := range prefixes[scheme] {
		for _, name := range slices.Concat(settings...) {
			names = append(names, prefix+name)
		}
	}
	return names
}

func isOneOf(option string, settings ...[]string) bool {
	return slices.ContainsFunc(append(spellings("s3", settings...), spellings("oss", settings...)...),
		func(name string) bool { return strings.EqualFold(name, option) })
}

// IsCredential reports whether an option holds a key or a token.
func IsCredential(option string) bool { return isOneOf(option, accessKey, secretKey, token) }

// IsSetting reports whether an option is one of the others that this package reads.
func IsSetting(option string) bool {
	return isOneOf(option, endpoint, region, pathStyle, profile, metadata, timeout)
}

// IsAddress reports whether an option is one of the settings that have no bearing on which keys are used.
func IsAddress(option string) bool { return isOneOf(option, endpoint, region, pathStyle, timeout) }

// Serves reports whether Open takes locations of a scheme.
func Serves(scheme string) bool { return scheme == "s3" || scheme == "s3a" || scheme == "oss" }

// options are those of one family, s3 or oss.
type options struct {
	family string
	values map[string]string
}

func (o options) get(setting []string) string {
	for _, name := range spellings(o.family, setting) {
		for key, value := range o.values {
			if strings.EqualFold(key, name) && value != "" {
				return value
			}
		}
	}
	return ""
}

func (o options) name(setting []string) string { return spellings(o.family, setting)[0] }

func (o options) flag(setting []string, otherwise bool) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(o.get(setting), strconv.FormatBool(otherwise)))
	if err != nil {
		return false, fault.Invalidf("option %s must be true or false", o.name(setting))
	}
	return value, nil
}

func (o options) timeout() (time.Duration, error) {
	value, err := time.ParseDuration(strings.ReplaceAll(cmp.Or(o.get(timeout), "20s"), " ", ""))
	if err != nil || value <= 0 {
		return 0, fault.Invalidf("option %s must be a duration such as 20s", o.name(timeout))
	}
	return value, nil
}

func (o options) keys() (aws.Credentials, error) {
	keys := aws.Credentials{AccessKeyID: o.get(accessKey), SecretAccessKey: o.get(secretKey), SessionToken: o.get(token)}
	if !keys.HasKeys() {
		return keys, fault.Invalidf("an access key and its secret are both needed")
	}
	return keys, nil
}

// endpoint returns the URL that the options give, if any, and the region that an OSS host implies.
func (o options) endpoint() (address, impliedRegion string, err error) {
	if address = o.get(endpoint); address == "" {
		if o.family == "oss" {
			err = fault.Invalidf("option %s is needed", o.name(endpoint))
		}
		return "", "", err
	}
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", "", fault.Invalidf("option %s must be a host, or an http or https URL without a login or a query", o.name(endpoint))
	}
	if name, ok := strings.CutSuffix(u.Hostname(), ".aliyuncs.com"); ok {
		impliedRegion = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, "s3."), "oss-"), "-internal")
	}
	return address, impliedRegion, nil
}

// httpClient is shared, since a catalog can open a store for each table. The SDK keeps only 10
// idle connections to a host, fewer than one scan uses.
var httpClient = awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 512, 256
})

var errMetadata = errors.New("container metadata is not asked")

// noMetadata stands in for the client that would ask a container's credential service.
type noMetadata struct{}

func (noMetadata) Do(*http.Request) (*http.Response, error) { return nil, errMetadata }

// environment reads the standard variables and the profile.
func (o options) environment(ctx context.Context) (aws.Config, error) {
	useMetadata, err := o.flag(metadata, false)
	if err != nil {
		return aws.Config{}, err
	}
	load := []func(*config.LoadOptions) error{
		config.WithSharedConfigProfile(o.get(profile)), config.WithHTTPClient(httpClient), config.WithLogger(logging.Nop{}),
	}
	if !useMetadata {
		load = append(load, config.WithEC2IMDSClientEnableState(imds.ClientDisabled),
			config.WithEndpointCredentialOptions(func(e *endpointcreds.Options) { e.HTTPClient, e.Retryer = noMetadata{}, aws.NopRetryer{} }))
	}
	found, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return found, fault.Invalidf("reading the AWS configuration: %w", err)
	}
	return found, nil
}

// credentialsError is a failure to get any keys.
type credentialsError struct{ error }

func (c Config) credentials(o options, ambient aws.CredentialsProvider) (aws.CredentialsProviderFunc, error) {
	if c.Refresh != nil {
		return func(ctx context.Context) (aws.Credentials, error) {
			values, expires, err := c.Refresh(ctx)
			var keys aws.Credentials
			if err == nil {
				keys, err = options{o.family, values}.keys()
			}
			if err != nil {
				return keys, credentialsError{fmt.Errorf("renewing its credentials: %w", err)}
			}
			keys.CanExpire, keys.Expires = !expires.IsZero(), expires.Add(-min(time.Minute, time.Until(expires)/2))
			return keys, nil
		}, nil
	}
	if o.get(accessKey)+o.get(secretKey) != "" {
		keys, err := o.keys()
		return func(context.Context) (aws.Credentials, error) { return keys, nil }, err
	}
	return func(ctx context.Context) (aws.Credentials, error) {
		keys, err := ambient.Retrieve(ctx)
		if err != nil { // whose text can quote what a credential process printed
			return keys, credentialsError{fault.New(fault.Denied, "no credentials were found; set AWS_ACCESS_KEY_ID and "+
				"AWS_SECRET_ACCESS_KEY, or a profile that works, or %s=true for the machine's role", o.name(metadata))}
		}
		return keys, nil
	}, nil
}

// connect makes the store's client.
func (s *Store) connect(ctx context.Context, c Config, o options) error {
	address, ossRegion, err := o.endpoint()
	if err != nil {
		return err
	}
	if s.timeout, err = o.timeout(); err != nil {
		return err
	}
	env, err := o.environment(ctx)
	if err != nil {
		return err
	}
	provider, err := c.credentials(o, env.Credentials)
	if err != nil {
		return err
	}
	s.keys = aws.NewCredentialsCache(provider)
	s.client = api.NewFromConfig(env, func(client *api.Options) {
		if address != "" {
			client.BaseEndpoint = &address
		}
		client.Region = cmp.Or(o.get(region), ossRegion, client.Region, "us-east-1")
		s.service = aws.ToString(client.BaseEndpoint) + " " + client.Region
		client.UsePathStyle, err = o.flag(pathStyle, client.BaseEndpoint != nil && ossRegion == "")
		client.Credentials, client.Retryer, client.RetryMaxAttempts = s.keys, aws.NopRetryer{}, 0
		client.ContinueHeaderThresholdBytes = -1
		// Many stores refuse the newer checksums. Every upload has a Content-MD5.
		client.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		client.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	s.conditions = []condition{ifNoneMatch, forbidOverwrite}
	if o.family == "oss" || ossRegion != "" {
		slices.Reverse(s.conditions)
	}
	return err
}
