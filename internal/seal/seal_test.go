package seal

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTokensOpenOnlyAsTheyWereSealed(t *testing.T) {
	secret := strings.Repeat("k", MinSecret)
	key, err := NewKey([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	same, _ := NewKey([]byte(secret + "\n"))
	now, content := time.Now(), []byte("SELECT * FROM payroll")
	token := key.Seal("ticket", content, now.Add(time.Minute))
	if got, err := same.Open("ticket", token, now); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("opened as %q, %v", got, err)
	}
	if bytes.Contains(token, []byte("payroll")) {
		t.Error("the token shows its content")
	}
	refused := func(what string, k *Key, purpose string, token []byte, at time.Time, want error) {
		if _, err := k.Open(purpose, token, at); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", what, err, want)
		}
	}
	refused("late", key, "ticket", token, now.Add(time.Minute), ErrExpired)
	refused("another purpose", key, "blob", token, now, ErrForged)
	refused("another key", RandomKey(), "ticket", token, now, ErrForged)
	for i := range token {
		altered := slices.Clone(token)
		altered[i] ^= 1
		refused("altered", key, "ticket", altered, now, ErrForged)
		refused("cut", key, "ticket", token[:i], now, ErrForged)
	}
	if _, err := NewKey([]byte(secret[1:])); err == nil {
		t.Error("a short secret was taken")
	}
}
