package cache

import "testing"

func TestWithinKeepsEqualKeysApart(t *testing.T) {
	shared, key := New(1<<20), Key{Kind: "footer", File: "shop.db/t/a"}
	shared.Put(key, "main", 1)
	shared.Within("lake").Put(key, "lake", 1)
	main, _ := Get[string](shared, key)
	lake, _ := Get[string](shared.Within("lake"), key)
	if _, found := Get[string](shared.Within("hub"), key); main != "main" || lake != "lake" || found {
		t.Errorf("the entries are %q and %q; another name finds one: %v", main, lake, found)
	}
}
