package paimon

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// PackListSuffix makes of a data file's name that of its sidecar, which lists the packs
// that its rows use. The sidecar is big-endian:
//
//	magic(i32) version(u8) count(i32) {directory(UTF) name(UTF)}* CRC-32 of all but the magic
const PackListSuffix = ".blobref"

const (
	packListMagic   = "PBLR"
	packListVersion = 1
)

// EncodePackList returns the sidecar that lists some different URIs.
func EncodePackList(uris []string) []byte {
	packs := make([][2][]uint16, len(uris))
	for i, uri := range uris {
		dir, name := path.Split(uri)
		packs[i] = [2][]uint16{utf16.Encode([]rune(strings.TrimSuffix(dir, "/"))), utf16.Encode([]rune(name))}
	}
	slices.SortFunc(packs, func(a, b [2][]uint16) int { return slices.CompareFunc(a[:], b[:], slices.Compare) })
	data := binary.BigEndian.AppendUint32(append([]byte(packListMagic), packListVersion), uint32(len(packs)))
	for _, pack := range packs {
		data = appendJavaUTF(appendJavaUTF(data, pack[0]), pack[1])
	}
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data[len(packListMagic):]))
}

// appendJavaUTF is DataOutput.writeUTF, which encodes each half of a surrogate pair. A path has no NUL.
func appendJavaUTF(dst []byte, units []uint16) []byte {
	var text []byte
	for _, unit := range units {
		if utf16.IsSurrogate(rune(unit)) {
			text = append(text, 0xe0|byte(unit>>12), 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
		} else {
			text = append(text, string(rune(unit))...)
		}
	}
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(text))), text...)
}

// decodePackList returns the base names in a sidecar.
func decodePackList(data []byte) (names []string, err error) {
	const head, tail = len(packListMagic) + 1 + 4, 4
	damaged := fault.Corruptf("its list of packs is damaged")
	end := len(data) - tail
	if end < head || string(data[:4]) != packListMagic || data[4] != packListVersion ||
		binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[4:end]) {
		return nil, damaged
	}
	texts := 0
	for rest := data[head:end]; len(rest) > 0; texts++ {
		if len(rest) < 2 || len(rest) < 2+int(binary.BigEndian.Uint16(rest)) {
			return nil, damaged
		}
		size := 2 + int(binary.BigEndian.Uint16(rest))
		if texts%2 == 1 {
			names = append(names, string(rest[2:size]))
		}
		rest = rest[size:]
	}
	// Java spells a character beyond 16 bits otherwise than the file's name does.
	isMisspelt := func(name string) bool { return strings.ToValidUTF8(name, "") != name }
	if int64(texts) != 2*int64(binary.BigEndian.Uint32(data[5:])) || slices.ContainsFunc(names, isMisspelt) {
		return nil, damaged
	}
	return names, nil
}

// AddPacks adds the packs that the data files so far use. If any file does not say, all
// packs count as used.
func (u *Usage) AddPacks(ctx context.Context) error {
	packed := map[int64]bool{} // by schema id, in any branch: a file does not say whose it is
	_, err := u.table.anyBranch(ctx, func(branch *Table) (bool, error) {
		schemas, err := branch.Schemas(ctx)
		for _, s := range schemas {
			packed[s.ID] = packed[s.ID] || s.HasPacks()
		}
		return false, err
	})
	if err != nil {
		return err
	}
	for _, e := range u.keyFiles {
		if hasPacks, known := packed[e.File.SchemaID]; known && !hasPacks {
			continue
		}
		names, err := u.table.packsOf(ctx, e)
		if fault.KindOf(err) == fault.Corrupt || errors.Is(err, fs.ErrNotExist) {
			slog.Warn("no pack is removed, as a data file does not say which it uses",
				"table", u.table.String(), "file", e.File.Name, "error", err)
			return nil
		}
		if err != nil {
			return err
		}
		u.addNames(names...)
	}
	u.knowsPacks = len(u.table.Schema.PrimaryKeys) > 0
	return nil
}

func (t *Table) packsOf(ctx context.Context, e *Entry) ([]string, error) {
	f, name, err := t.OpenFile(ctx, e)
	if err != nil {
		return nil, err
	}
	f.Close()
	data, err := storage.ReadFile(ctx, t.FS, name+PackListSuffix)
	if err != nil {
		return nil, err
	}
	return decodePackList(data)
}
