package web

import (
	"bytes"
	"net/http"
	"slices"
)

// sniffBytes is as much as http.DetectContentType looks at.
const sniffBytes = 512

// shownTypes hold no script. SVG and PDF can, and so are not among them.
var shownTypes = []string{
	"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/x-icon", "image/avif",
	"video/mp4", "video/webm", "video/avi", "video/quicktime",
	"audio/mpeg", "audio/wave", "audio/aiff", "audio/flac", "audio/mp4", "application/ogg",
}

// brands are those of ISO media files that Go does not know.
var brands = map[string]string{
	"avif": "image/avif", "avis": "image/avif", "isom": "video/mp4", "iso5": "video/mp4", "iso6": "video/mp4",
	"dash": "video/mp4", "M4V ": "video/mp4", "qt  ": "video/quicktime", "M4A ": "audio/mp4",
}

// MediaType returns the type of an image, a video or a sound that is safe to show, and else nothing.
func MediaType(head []byte) string {
	mediaType := http.DetectContentType(head)
	if len(head) >= 12 && string(head[4:8]) == "ftyp" && brands[string(head[8:12])] != "" {
		mediaType = brands[string(head[8:12])]
	} else if bytes.HasPrefix(head, []byte("fLaC")) {
		mediaType = "audio/flac"
	}
	if !slices.Contains(shownTypes, mediaType) {
		return ""
	}
	return mediaType
}

// describeContent lets a browser show an image, a video or a sound, and save all else.
func describeContent(header http.Header, head []byte) {
	mediaType := MediaType(head)
	if mediaType == "" {
		mediaType = "application/octet-stream"
		header.Set("Content-Disposition", "attachment")
	}
	header.Set("Content-Type", mediaType)
}
