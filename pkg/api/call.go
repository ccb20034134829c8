package api

// Call is an operation that is requested on sheaf.call.<name>.<collection> and answered with a [Reply].
type Call[Request, Response any] struct {
	Name  string
	Needs Role // see [Caller.May]
}

// NoCollection takes the collection's place in the subject of a call that concerns none.
const NoCollection = "$"

// Reply carries a call's result or its error.
type Reply[Response any] struct {
	Result Response `json:"result,omitzero"`
	Error  *Error   `json:"error,omitempty"`
}

// The calls.
var (
	Ping          = Call[struct{}, struct{}]{"ping", Read}
	ListDocuments = Call[DocumentQuery, DocumentPage]{"documents", Read}
	GetStatus     = Call[struct{}, Status]{"status", Read}
	// WhoAmI describes the caller's key. Without a valid one it fails with [Unauthorized].
	WhoAmI = Call[struct{}, Caller]{"whoami", Read}
	// GetDocument fails with [NotFound] for a document that the caller may not see, as for one that does not exist.
	GetDocument = Call[DocumentID, DocumentDetail]{"document", Read}
	// GetProgress tells a producer what became of the documents with the query's IDs. Of one that it may
	// not see, it learns the state alone.
	GetProgress = Call[DocumentQuery, DocumentPage]{"progress", Write}
)

// MaxPage is the most items that a call lists at once.
const MaxPage = 1000

// DocumentQuery selects documents. They are listed in the order of their ids.
type DocumentQuery struct {
	IDs    []string `json:"ids,omitempty"`
	States []State  `json:"states,omitempty"`
	Source string   `json:"source,omitempty"`
	// Prefixes, at most [MaxPrefixes], keep the documents whose id or source starts with one of them.
	Prefixes []string `json:"prefixes,omitempty"`
	After    string   `json:"after,omitempty"` // the Next of the page before
	Limit    int      `json:"limit,omitempty"` // default and at most [MaxPage]
}

// MaxPrefixes is the most that a [DocumentQuery] takes.
const MaxPrefixes = 32

// DocumentPage is part of a listing.
type DocumentPage struct {
	Documents []Document `json:"documents"`
	Next      string     `json:"next,omitempty"` // empty on the last page
}
