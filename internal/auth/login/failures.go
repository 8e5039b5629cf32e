package login

import (
	"log/slog"
	"sync"
	"time"
)

const loggedFailuresPerSecond = 10

// failureLog logs failed logins, but not so many that a stranger could fill the disk.
type failureLog struct {
	mu              sync.Mutex
	second          int64
	logged, skipped int
}

func (l *failureLog) note(peer string, login Login, err error) {
	l.mu.Lock()
	if now := time.Now().Unix(); now != l.second {
		l.second, l.logged = now, 0
	}
	if l.logged == loggedFailuresPerSecond {
		l.skipped++
		l.mu.Unlock()
		return
	}
	skipped := l.skipped
	l.logged, l.skipped = l.logged+1, 0
	l.mu.Unlock()
	slog.Warn("login failed", "peer", peer, "method", login.Method, "user", login.Name, "error", err, "unlogged", skipped)
}
