package mirror

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sheaf/sheaf/pkg/api"
)

// The collection itself remembers what was read, so that no local file can disagree with it. A document's source
// is its item's name. The last document of an item that was read whole adds a seal: the digest of the item's stamp
// and the number of its documents. Only that one changes with the stamp.
var sourceForm = regexp.MustCompile(`(?s)^(.*?)( #labelled)?(?: #([0-9a-f]{16}):(\d+))?$`)

const labelledMark = " #labelled"

func seal(digest string, documents int) string { return fmt.Sprintf(" #%s:%d", digest, documents) }

// inventory is what the collection holds, or will once the writes that were sent are applied.
type inventory struct {
	mu       sync.Mutex
	settings string // all besides its content that shapes an item's documents
	items    map[string]*holding
	owners   map[string]*holding // by document id
	failures map[string]string   // the reasons of ids that have no content; empty for one of an earlier run
	shadowed map[*holding]bool   // items that have lost an id to another
}

// holding is the documents of one item.
type holding struct {
	name      string
	digest    string            // of the stamp at which it was read whole
	documents map[string]uint64 // the hash of what this run sent, or else zero
	labelled  bool              // by a flag
	visited   bool              // in this run
	lost      int               // documents whose ids other items took before it was visited
	clash     string            // a warning for when a watch next finds it unchanged
}

func (v *inventory) holding(name string) *holding {
	if v.items[name] == nil {
		v.items[name] = &holding{name: name, documents: map[string]uint64{}}
	}
	return v.items[name]
}

func (v *inventory) digest(stamp string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(v.settings+stamp)))
}

// load takes in a listing. Its seals count only if it is current.
func (v *inventory) load(documents iter.Seq2[api.Document, error], current bool) error {
	counts, doubted := map[*holding]int{}, map[*holding]bool{}
	for d, err := range documents {
		if err != nil {
			return err
		}
		if d.State == api.Failed && d.Chunks == 0 && d.Source == "" {
			v.failures[d.ID] = ""
		} else if h, parts := v.own(d); h != nil {
			h.labelled = h.labelled || parts[2] != ""
			doubted[h] = doubted[h] || d.State == api.Failed || parts[3] != "" && h.digest != ""
			if parts[3] != "" {
				h.digest = parts[3]
				counts[h], _ = strconv.Atoi(parts[4])
			}
		}
	}
	for h, count := range counts {
		if !current || doubted[h] || count != len(h.documents) {
			h.digest = ""
		}
	}
	return nil
}

// own gives a listed document to the item that its source names, if it names one, and returns the source's parts.
func (v *inventory) own(d api.Document) (h *holding, parts []string) {
	if d.Source == "" || d.Source == stdin {
		return nil, nil
	}
	parts = sourceForm.FindStringSubmatch(d.Source)
	h = v.holding(parts[1])
	h.documents[d.ID], v.owners[d.ID] = 0, h
	return h, parts
}

// verify forgets the documents that a listing lacks, so that their items are read again.
func (v *inventory) verify(listed map[string]bool) {
	for id, h := range v.owners {
		if !listed[id] {
			h.digest = ""
			v.forget(id)
		}
	}
	maps.DeleteFunc(v.items, func(_ string, h *holding) bool { return len(h.documents) == 0 && !v.shadowed[h] })
	maps.DeleteFunc(v.failures, func(id, _ string) bool { return !listed[id] })
}

func (v *inventory) forget(id string) {
	if h := v.owners[id]; h != nil {
		delete(h.documents, id)
	}
	delete(v.owners, id)
	delete(v.failures, id)
}

func (v *inventory) holds(name, stamp string) bool {
	h := v.items[name]
	return h != nil && stamp != "" && h.digest == v.digest(stamp)
}

func (v *inventory) Holds(name, stamp string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.holds(name, stamp)
}

func (v *inventory) Items(prefix string) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.DeleteFunc(keysFrom(v.items, prefix), func(name string) bool { return len(v.items[name].documents) == 0 })
}

func (v *inventory) Failures(prefix string) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return keysFrom(v.failures, prefix)
}

func keysFrom[V any](m map[string]V, prefix string) (keys []string) {
	for key := range m {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
