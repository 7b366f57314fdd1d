package llm

import "time"

// An Error is a request that brought no reply.
type Error struct {
	// Cause is a lower-case clause in our own words that says what happened and,
	// where it can, what to do. It never holds the server's prose, so it is safe to publish.
	Cause string `json:"cause"`
	// Transient means that the same request may succeed later.
	Transient bool `json:"transient,omitempty"`
	// RetryAfter is how long the server asked us to wait.
	RetryAfter time.Duration `json:"retryAfter,omitempty"`
	// Unbilled means that the request is known to have cost nothing.
	Unbilled bool `json:"unbilled,omitempty"`
}

func (e *Error) Error() string { return e.Cause }
