// Package office parses Word, PowerPoint and Excel files in the Office Open XML formats.
package office

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/sheaf/sheaf/pkg/parse/internal/build"
)

// maxUnpackedBytes limits all the parts of a file together. archive/zip holds each part to its declared size.
const maxUnpackedBytes = 1 << 30

// archive is the parts of a file, by name in lower case.
type archive map[string]*zip.File

// open reads a file's list of parts, and its properties.
func open(b *build.Builder, content []byte) (archive, error) {
	if bytes.HasPrefix(content, []byte("\xd0\xcf\x11\xe0")) {
		return nil, errors.New("the file needs a password, or is in the format of Office 2003; save a current copy without a password")
	}
	z, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, errors.New("the file is not an Office document, or is damaged or cut short")
	}
	a := archive{}
	var size uint64
	for _, f := range z.File {
		if size += min(f.UncompressedSize64, maxUnpackedBytes+1); size > maxUnpackedBytes {
			return nil, fmt.Errorf("the file unpacks to more than the limit of %d MiB", maxUnpackedBytes>>20)
		}
		a[strings.ToLower(f.Name)] = f
	}
	if core, err := a.part("docProps/core.xml"); err == nil {
		b.Title = core.find("title").content()
		for element, key := range map[string]string{"creator": "author", "subject": "subject", "keywords": "keywords"} {
			b.Describe(key, core.find(element).content())
		}
	}
	return a, nil
}

// part reads an XML part into a tree, leaving out the elements that are not wanted.
func (a archive) part(name string, unwanted ...string) (*node, error) {
	f := a[strings.ToLower(name)]
	if f == nil {
		return nil, fmt.Errorf("the file is damaged, or is not what its extension says: it has no part %q", name)
	}
	r, err := f.Open()
	if err != nil {
		return nil, fmt.Errorf("the file is damaged: %w", err)
	}
	defer r.Close()
	decoder := xml.NewDecoder(r)
	decoder.CharsetReader = charset.NewReaderLabel
	open := []*node{{}}
	for len(open) <= build.MaxNesting {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return open[0], nil
		} else if err != nil {
			return nil, fmt.Errorf("the file is damaged: %s: %w", name, err)
		}
		switch parent := open[len(open)-1]; t := token.(type) {
		case xml.StartElement:
			n := &node{name: t.Name.Local, attributes: t.Attr}
			if n.name != "Fallback" && !slices.Contains(unwanted, n.name) { // a fallback repeats the alternative before it
				parent.children = append(parent.children, n)
			}
			open = append(open, n)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text = append(parent.text, t...)
		}
	}
	return nil, build.ErrTooDeep
}

// relations are what a part refers to: other parts, by their full names, and outside addresses.
type relations struct {
	byID   map[string]string
	byKind map[string]string
}

func (a archive) relations(part string) relations {
	r := relations{map[string]string{}, map[string]string{}}
	dir, name := path.Split(part)
	list, _ := a.part(dir + "_rels/" + name + ".rels") // a part need not have any
	for n := range list.all("Relationship") {
		target := n.attr("Target")
		if n.attr("TargetMode") != "External" {
			if !path.IsAbs(target) {
				target = path.Join(dir, target)
			}
			target = strings.TrimPrefix(target, "/")
		}
		r.byID[n.attr("Id")], r.byKind[path.Base(n.attr("Type"))] = target, target
	}
	return r
}

// main reads the part that the file is about, which must have this root element.
func (a archive) main(root string) (*node, relations, error) {
	name := a.relations("").byKind["officeDocument"]
	n, err := a.part(name)
	if err == nil && n.child(root) == nil {
		err = fmt.Errorf("the file is not what its extension says: it holds no %s", root)
	}
	return n, a.relations(name), err
}

// node is an XML element, named without its namespace. A nil node is empty.
type node struct {
	name       string
	attributes []xml.Attr
	children   []*node
	text       []byte
}

func (n *node) content() string {
	if n == nil {
		return ""
	}
	return string(n.text)
}

func (n *node) attr(name string) string {
	value := ""
	if n != nil {
		for _, a := range n.attributes {
			if a.Name.Local == name && (value == "" || a.Name.Space != "") { // r:id wins over id
				value = a.Value
			}
		}
	}
	return value
}

func (n *node) number(name string) int {
	value, _ := strconv.Atoi(n.attr(name))
	return value
}

func (n *node) child(name string) *node {
	if n != nil {
		for _, c := range n.children {
			if c.name == name {
				return c
			}
		}
	}
	return nil
}

// all yields the outermost descendants of this name.
func (n *node) all(name string) iter.Seq[*node] {
	return func(yield func(*node) bool) { n.search(name, yield) }
}

func (n *node) search(name string, yield func(*node) bool) bool {
	if n != nil {
		for _, c := range n.children {
			if c.name == name && !yield(c) || c.name != name && !c.search(name, yield) {
				return false
			}
		}
	}
	return true
}

func (n *node) find(name string) *node {
	for found := range n.all(name) {
		return found
	}
	return nil
}
