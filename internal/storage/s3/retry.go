package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/flightd/flightd/internal/fault"
)

const (
	maxAttempts = 8
	firstPause  = 30 * time.Millisecond // doubles, so that all pauses come to about 3 s
	maxTimeouts = 3
	// slowestRate, in bytes a second, extends an attempt's time by what it carries.
	slowestRate = 256 << 10
)

// reply returns the HTTP status and the error code of a failed request, as far as it has them.
func reply(err error) (status int, code string) {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		status = response.HTTPStatusCode()
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	return status, code
}

func isExpired(code string) bool {
	return code == "ExpiredToken" || code == "SecurityTokenExpired" || code == "TokenRefreshRequired"
}

// isTransient reports whether another attempt may fare better.
func isTransient(err error) bool {
	_, lacksKeys := errors.AsType[credentialsError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if lacksKeys || untrusted || errors.Is(err, errChanged) {
		return false
	}
	switch status, code := reply(err); code {
	case "RequestTimeout", "ConditionalRequestConflict", "OperationAborted", "IncompleteBody", "BadDigest":
		return true
	case "": // no reply, or one that was cut before its code
		return true
	default:
		return status < 300 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
			status >= 500 && status != http.StatusNotImplemented
	}
}

// mayHaveActed reports whether the store may have carried out a request that failed, or may yet.
func mayHaveActed(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return false
	}
	status, _ := reply(err)
	return isTransient(err) && (status < 300 || status >= 500)
}

// retry repeats a request that carries size bytes until it succeeds or fails for good.
func (s *Store) retry(ctx context.Context, size int64, attempt func(context.Context) error) error {
	renewed, timeouts := false, 0
	for n := 1; ctx.Err() == nil; n++ {
		limited, cancel := context.WithTimeout(ctx, s.timeout+time.Duration(size/slowestRate)*time.Second)
		err := attempt(limited)
		if limited.Err() != nil {
			timeouts++
		}
		cancel()
		if _, code := reply(err); isExpired(code) && !renewed {
			renewed = true
			s.keys.Invalidate()
			continue
		}
		if err == nil || ctx.Err() == nil && (!isTransient(err) || n >= maxAttempts || timeouts == maxTimeouts) {
			return err
		}
		pause := firstPause << (n - 1)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// call is retry for a request that is over when it returns.
func call[T any](ctx context.Context, s *Store, size int64, request func(context.Context) (T, error)) (out T, err error) {
	err = s.retry(ctx, size, func(ctx context.Context) (err error) {
		out, err = request(ctx)
		return err
	})
	return out, err
}

func isMissing(err error) bool {
	status, code := reply(err)
	return status == http.StatusNotFound && (code == "NoSuchKey" || code == "NotFound") ||
		code == "KeyTooLongError" || code == "XMinioInvalidObjectName"
}

// explain turns the last error of a request about a key into the one that a user sees.
func (s *Store) explain(ctx context.Context, doing, key string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case doing == reading && isMissing(err):
		return &fs.PathError{Op: "open", Path: s.uriOf(key), Err: fs.ErrNotExist}
	}
	return fmt.Errorf("%s %s: %w", doing, s.uriOf(key), s.cause(err))
}

const (
	reading  = "reading"
	listing  = "listing"
	writing  = "writing"
	deleting = "deleting"
)

func (s *Store) cause(err error) error {
	if failed, ok := errors.AsType[credentialsError](err); ok {
		return failed.error
	}
	switch status, code := reply(err); {
	case errors.Is(err, errChanged):
		return fault.New(fault.Conflict, "%w", errChanged)
	case code == "NoSuchBucket": // not NotFound, which IF EXISTS would pass over
		return fault.New(fault.Unavailable, "the bucket %q does not exist", s.bucket)
	case code == "InvalidAccessKeyId":
		return fault.New(fault.Denied, "the object store does not know the access key")
	case code == "SignatureDoesNotMatch":
		return fault.New(fault.Denied, "the object store rejects the signature: the secret key is wrong")
	case isExpired(code):
		return fault.New(fault.Denied, "the session token for the object store has expired")
	case code == "InvalidToken" || code == "InvalidTokenId" || code == "InvalidSecurityToken":
		return fault.New(fault.Denied, "the object store rejects the session token")
	case code == "RequestTimeTooSkewed":
		return fault.New(fault.Denied, "the object store's clock is too far from this machine's")
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		return fault.New(fault.Unavailable, "the bucket %q is in another region; set s3.region", s.bucket)
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		return fault.New(fault.Denied, "the object store denies these credentials access (%.64s)", code)
	case status >= 300 && isTransient(err):
		return fault.New(fault.Unavailable, "the object store keeps failing with HTTP %d (%.64s)", status, code)
	case status >= 300:
		return fault.Invalidf("the object store refuses the request with HTTP %d (%.64s)", status, code)
	case code != "":
		return fault.New(fault.Unavailable, "the object store keeps failing (%.64s)", code)
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Unavailable, "the object store does not answer within %s", s.timeout)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fault.New(fault.Unavailable, "the object store is unreachable: %s", err.Error())
}
