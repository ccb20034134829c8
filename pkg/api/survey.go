package api

// Survey lists a page of the documents whose id or source starts with one of some prefixes.
// A producer learns from it what it has sent before, without listing the rest of the collection.
var Survey = Call[SurveyQuery, DocumentPage]{"survey", Read}

// MaxPrefixes is the most that a [SurveyQuery] takes.
const MaxPrefixes = 32

// SurveyQuery is the request of [Survey].
type SurveyQuery struct {
	Prefixes []string `json:"prefixes"`
	After    string   `json:"after,omitempty"` // the Next of the page before
}
