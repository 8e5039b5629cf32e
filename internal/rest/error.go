package rest

// The kinds of resource that an error can be about. They choose a client's exception.
const (
	ResourceDatabase = "DATABASE"
	ResourceTable    = "TABLE"
	ResourceColumn   = "COLUMN"
	ResourceSnapshot = "SNAPSHOT"
	ResourceBranch   = "BRANCH"
	ResourceTag      = "TAG"
	ResourceView     = "VIEW"
	ResourceDialect  = "DIALECT"
	ResourceFunction = "FUNCTION"
)

// Error is the body of a refusal. Code repeats the HTTP status.
type Error struct {
	Message      string `json:"message"`
	ResourceType string `json:"resourceType,omitempty"`
	ResourceName string `json:"resourceName,omitempty"`
	Code         int    `json:"code"`
}

func (e *Error) Error() string { return e.Message }
