package filter

import (
	"encoding/json"
	"fmt"
)

// Both joins two filters in their JSON form into one that a document passes only if it passes each.
func Both(a, b json.RawMessage) (json.RawMessage, error) {
	first, err := Parse(a)
	if err != nil {
		return nil, err
	}
	second, err := Parse(b)
	switch {
	case second == nil:
		return a, err
	case first == nil:
		return b, nil
	}
	return fmt.Appendf(nil, `{"$and":[%s,%s]}`, a, b), nil
}
