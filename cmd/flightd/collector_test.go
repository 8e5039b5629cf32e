package main

import "testing"

func TestGarbageIsNotSizedByTheCache(t *testing.T) {
	for _, c := range []struct{ live, withPointers, cached, least, most int64 }{ // in MiB
		{live: 70, withPointers: 2, least: 70, most: 70},
		{live: 4000, withPointers: 100, least: 4000, most: 4000},
		{live: 1100, withPointers: 10, cached: 1000, least: 100, most: 130},
		{live: 1100, withPointers: 900, cached: 1000, least: 1000, most: 1100}, // manifests
		{live: 3000, withPointers: 10, cached: 1000, least: 2000, most: 2100},
		{live: 900, cached: 1000, least: 64, most: 80}, // it grew after the collection
	} {
		garbage := c.live * int64(garbagePercent(c.live<<20, c.withPointers<<20, c.cached<<20)) / 100
		if garbage < c.least || garbage > c.most {
			t.Errorf("%+v: room for %d MiB of garbage", c, garbage)
		}
	}
}
