// Package seal makes tokens that a client holds for a server: tickets, and URLs that expire.
//
// A token is encrypted and signed (AES-256-CTR, then HMAC-SHA256), so its holder can neither read nor change it.
// It opens only for the purpose that it was made for, until it expires, on any server that has the same key.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// MinSecret is the length of the shortest secret, in bytes.
const MinSecret = 32

// A token is an IV, the encrypted expiry and content, and the signature of the purpose and all of that.
const (
	expirySize = 8
	overhead   = aes.BlockSize + expirySize + sha256.Size
)

// Open's errors. They say nothing of a token's content, and callers word them for their purpose.
var (
	ErrForged  = errors.New("the token was altered, or made with another key or for another purpose")
	ErrExpired = errors.New("the token has expired")
)

// A Key seals and opens tokens. It is safe for concurrent use.
type Key struct {
	block   cipher.Block
	signing []byte
}

// NewKey derives a key from a random secret, such as a file's content. White space around it does not count.
func NewKey(secret []byte) (*Key, error) {
	if secret = bytes.TrimSpace(secret); len(secret) < MinSecret {
		return nil, fault.Invalidf("the key has %d bytes and needs at least %d; make one with `openssl rand -hex 32`", len(secret), MinSecret)
	}
	return derive(secret), nil
}

// RandomKey returns a key that no other process has.
func RandomKey() *Key { return derive([]byte(rand.Text() + rand.Text())) }

func derive(secret []byte) *Key {
	block, err := aes.NewCipher(mac(secret, "encrypt", nil))
	if err != nil {
		panic(err) // only a key of the wrong length fails
	}
	return &Key{block: block, signing: mac(secret, "sign", nil)}
}

func mac(key []byte, purpose string, data []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(append(binary.AppendUvarint(nil, uint64(len(purpose))), purpose...))
	h.Write(data)
	return h.Sum(nil)
}

// Seal returns a token for content.
func (k *Key) Seal(purpose string, content []byte, expires time.Time) []byte {
	token := make([]byte, aes.BlockSize, overhead+len(content))
	_, _ = rand.Read(token) // never fails
	token = append(binary.BigEndian.AppendUint64(token, uint64(expires.UnixMilli())), content...)
	iv, body := token[:aes.BlockSize], token[aes.BlockSize:]
	cipher.NewCTR(k.block, iv).XORKeyStream(body, body)
	return append(token, mac(k.signing, purpose, token)...)
}

// Open returns a token's content, or ErrForged or ErrExpired.
func (k *Key) Open(purpose string, token []byte, now time.Time) ([]byte, error) {
	if len(token) < overhead {
		return nil, ErrForged
	}
	signed, signature := token[:len(token)-sha256.Size], token[len(token)-sha256.Size:]
	if !hmac.Equal(signature, mac(k.signing, purpose, signed)) {
		return nil, ErrForged
	}
	body := make([]byte, len(signed)-aes.BlockSize)
	cipher.NewCTR(k.block, signed[:aes.BlockSize]).XORKeyStream(body, signed[aes.BlockSize:])
	if now.UnixMilli() >= int64(binary.BigEndian.Uint64(body)) {
		return nil, ErrExpired
	}
	return body[expirySize:], nil
}
