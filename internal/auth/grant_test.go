package auth

import "testing"

func TestGrantText(t *testing.T) {
	for text, want := range map[string]Grant{
		"read:*":                 {},
		"write:shop.*":           {Write: true, Database: "shop"},
		"read:shop.orders":       {Database: "shop", Table: "orders"},
		"read:lake.shop.orders":  {Catalog: "lake", Database: "shop", Table: "orders"},
		"write:lake.*.*":         {Write: true, Catalog: "lake"},
		`read:"a.b"."*"`:         {Database: "a.b", Table: "*"},
		`write:é."say ""hi"", "`: {Write: true, Database: "é", Table: `say "hi", `},
	} {
		if got, err := ParseGrant(text); err != nil || got != want || want.String() != text {
			t.Errorf("%s parses as %#v (%v), and is spelled %s", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", "read", "read:", "shop.orders", "read:shop", "read:shop.", "read:.orders", "read:*.orders", "read:shop.ord*",
		`read:"".""`, `read:shop.""`, "read:a.b.c.d", "read:*.*.*", "read:*.b.c", "read:a.*.c",
		"all:*", "read:*\n", "read:shop.orders$files", "read:a.b,read:c.d",
	} {
		if got, err := ParseGrant(text); err == nil {
			t.Errorf("%q parses as %#v", text, got)
		}
	}
}

func TestDecisions(t *testing.T) {
	p := &Principal{Name: "ada", Grants: []Grant{
		{Database: "shop", Table: "orders"}, {Write: true, Database: "shop", Table: "cart"}, {Write: true, Database: "lab"},
	}}
	var nobody *Principal
	for i, allowed := range []bool{
		p.MayRead("shop", "orders"), p.MayRead("shop", "cart"), p.MayWrite("shop", "cart"), p.MayWrite("lab", "any"),
		p.MaySeeDatabase("shop"), p.MayWriteDatabase("lab"), p.MayOversee("ada"), Everyone.MayOversee("ada"),
		Everyone.MayWriteDatabase("x"), p.Equal(&Principal{Name: "ada", Grants: p.Grants}),
	} {
		if !allowed {
			t.Errorf("question %d is refused", i)
		}
	}
	for i, allowed := range []bool{
		p.MayWrite("shop", "orders"), p.MayRead("shop", "Orders"), p.MayRead("shop", ""), p.MayRead("", "orders"),
		p.MayRead("hr", "orders"), p.MaySeeDatabase("hr"), p.MayWriteDatabase("shop"), p.MayReadAll(), p.MayOversee("bob"),
		p.Equal(&Principal{Name: "ada"}), nobody.MayRead("shop", "orders"), nobody.MaySeeDatabase("shop"),
		nobody.MayOversee(""), nobody.Equal(nil), new(Principal).MayReadAll(),
	} {
		if allowed {
			t.Errorf("question %d is allowed", i)
		}
	}
}
