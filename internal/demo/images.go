package demo

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"math/cmplx"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const imageCount, imageSide = 8, 128

var images = table{
	name:    "demo.images",
	create:  "CREATE TABLE demo.images (id INT, name STRING, image BLOB)",
	insert:  "INSERT INTO demo.images VALUES (?, ?, ?)",
	commits: imageCommits,
}

func imageCommits() ([]*vector.Batch, error) {
	rows := vector.NewBatch([]types.Field{{Type: types.IntType}, {Type: types.StringType}, {Type: types.BytesType}})
	for i := range int64(imageCount) {
		var file bytes.Buffer
		if err := png.Encode(&file, juliaSet(cmplx.Rect(0.7885, math.Pi*float64(i+3)/(imageCount+3)))); err != nil {
			return nil, err
		}
		rows.AppendValues(i+1, fmt.Sprintf("julia-%d.png", i+1), file.String())
	}
	return []*vector.Batch{rows}, nil
}

// juliaSet shades each point by how long it stays near 0 under z*z + c.
func juliaSet(c complex128) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, imageSide, imageSide))
	for y := range imageSide {
		for x := range imageSide {
			z, steps := complex(float64(x), float64(y))*3/imageSide-(1.5+1.5i), uint8(0)
			for ; steps < 50 && cmplx.Abs(z) < 2; steps++ {
				z = z*z + c
			}
			picture.SetRGBA(x, y, color.RGBA{R: 5 * steps, G: 4 * steps, B: 60 + 2*steps, A: 255})
		}
	}
	return picture
}
