package memory

import "context"

// Account returns a view of the same budget that also counts what is reserved through it.
func (b *Budget) Account() *Budget { return &Budget{pool: b.pool} }

// Charged is the number of bytes reserved through this account.
func (b *Budget) Charged() int64 { return b.charged.Load() }

type accountKey struct{}

// WithAccount returns a context whose work is charged to an account.
func WithAccount(ctx context.Context, account *Budget) context.Context {
	return context.WithValue(ctx, accountKey{}, account)
}

// For returns the context's account with this budget, or else the budget itself.
func (b *Budget) For(ctx context.Context) *Budget {
	if account := AccountOf(ctx); account != nil && account.pool == b.pool {
		return account
	}
	return b
}

// AccountOf returns the context's account, or nil.
func AccountOf(ctx context.Context) *Budget {
	account, _ := ctx.Value(accountKey{}).(*Budget)
	return account
}
