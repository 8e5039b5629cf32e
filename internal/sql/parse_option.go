package sql

// hints appends the options of the hints that come next.
func (p *parser) hints(options []Option) []Option {
	for p.skip(hintOpen) {
		for more := true; more; more = p.skip(",") || p.is("OPTIONS") {
			p.expect("OPTIONS")
			options = append(options, p.optionList()...)
		}
		p.expect(hintClose)
	}
	return options
}

// optionList parses ('key' = 'value', ...).
func (p *parser) optionList() []Option {
	if p.skip("( )") {
		return nil
	}
	return parenthesised(p, func() []Option { return commaList(p, p.option) })
}

func (p *parser) option() Option {
	option := Option{Pos: p.tok.pos}
	option.Key = p.optionKey()
	if !p.skip("TO") {
		p.expect("=")
	}
	option.Value = p.optionText("the option's value")
	return option
}

func (p *parser) optionKey() string {
	if p.tok.kind == stringToken && p.tok.text == "" {
		panic(p.unexpected("an option's key"))
	}
	return p.optionText("an option's key")
}

// optionText parses text in quotes of any kind, or words, numbers, dots and dashes that touch, such
// as scan.snapshot-id or -1.
func (p *parser) optionText(what string) string {
	if text := p.tok.text; p.tok.kind == stringToken || p.tok.kind == quotedToken {
		p.advance()
		return text
	}
	start, end := p.tok.start, p.tok.start
	for p.tok.start == end && (p.tok.kind == wordToken || p.tok.isNumber() || p.is(".") || p.is("-")) {
		end = p.tok.end
		p.advance()
	}
	if start == end {
		panic(p.unexpected(what))
	}
	return p.lexer.text[start:end]
}

// distinctOptions returns options, unless a key is there twice.
func distinctOptions(options []Option) []Option {
	seen := make(map[string]bool, len(options))
	for _, option := range options {
		if seen[option.Key] {
			panic(syntaxError(option.Pos, "found the option %s again, expected each key once", excerpt(option.Key)))
		}
		seen[option.Key] = true
	}
	return options
}
