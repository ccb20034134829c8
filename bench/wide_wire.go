package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/pkg/api"
)

// natsDoor uses a bare connection, with none of Sheaf's client.
type natsDoor struct {
	conn *nats.Conn
	key  string
}

func (natsDoor) String() string { return "NATS" }

// request fails with the member "error" of the reply, which JetStream and Sheaf both use.
func (d natsDoor) request(ctx context.Context, subject string, header nats.Header, body string, into any) error {
	reply, err := d.conn.RequestMsgWithContext(ctx, &nats.Msg{Subject: "sheaf." + subject, Header: header, Data: []byte(body)})
	if err != nil {
		return err
	}
	var failed struct{ Error json.RawMessage }
	err = cmp.Or(json.Unmarshal(reply.Data, &failed), json.Unmarshal(reply.Data, &into))
	return cmp.Or(err, expect(failed.Error == nil, string(failed.Error)))
}

func (d natsDoor) call(ctx context.Context, name, collection string, request, result any) error {
	return d.request(ctx, "call."+name+"."+collection, nats.Header{api.HeaderKey: {d.key}}, asJSON(request), &struct{ Result any }{result})
}

// hear sends something, and waits for so many messages with distinct ids on a subject. Check, if given, sees each.
func (d natsDoor) hear(ctx context.Context, subject string, count int, check func(api.Answer) error, send func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute) // a document that fails is never indexed
	defer cancel()
	messages, err := d.conn.SubscribeSync("sheaf." + subject)
	if err != nil {
		return err
	}
	defer messages.Unsubscribe() //nolint:errcheck // the connection is closed soon
	heard := map[string]bool{}
	for err = send(); err == nil && len(heard) < count; {
		var m *nats.Msg
		var a api.Answer // an event has an id too
		if m, err = messages.NextMsgWithContext(ctx); err == nil {
			err = json.Unmarshal(m.Data, &a)
		}
		if heard[a.ID] = true; err == nil && check != nil {
			err = check(a)
		}
	}
	return err
}

// requestEach sends bodies one after another.
func requestEach[T any](ctx context.Context, d natsDoor, subject string, bodies []T) func() error {
	return func() (err error) {
		for i := 0; i < len(bodies) && err == nil; i++ {
			err = d.request(ctx, subject, nil, asJSON(bodies[i]), nil)
		}
		return err
	}
}

func (d natsDoor) ingest(ctx context.Context, collection, path string, documents int) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	header := nats.Header{"Sheaf-Id": {path}}
	if len(content) > int(d.conn.MaxPayload())/2 {
		if header[api.HeaderObject], err = d.upload(collection, content); err != nil {
			return err
		}
		content = nil
	}
	return d.hear(ctx, "events."+collection+".indexed", documents, nil, func() error {
		return d.request(ctx, "ingest."+collection, header, string(content), nil)
	})
}

func (d natsDoor) upload(collection string, content []byte) (object []string, err error) {
	js, _ := d.conn.JetStream() // only an option can be wrong
	bucket, err := js.ObjectStore("sheaf_uploads")
	name := fmt.Sprint(collection, "/", time.Now().UnixNano())
	if err == nil {
		_, err = bucket.PutBytes(name, content)
	}
	return []string{name}, err
}

func (d natsDoor) ask(ctx context.Context, collection string, q api.Question) (a api.Answer, err error) {
	err = d.request(ctx, "query."+collection, nil, asJSON(q), &a)
	return a, err
}

func (d natsDoor) batch(ctx context.Context, collection string, questions []api.Question) error {
	return d.hear(ctx, "answers."+collection+".*", len(questions), answered, requestEach(ctx, d, "ask."+collection, questions))
}

func (d natsDoor) list(ctx context.Context, collection string) (int, error) {
	return countPages(func(after string, page *api.DocumentPage) error {
		return d.call(ctx, "documents", collection, api.DocumentQuery{After: after}, page)
	})
}

func (d natsDoor) status(ctx context.Context) (s api.Status, err error) {
	err = d.call(ctx, "status", api.NoCollection, nil, &s)
	return s, err
}

func (d natsDoor) configure(ctx context.Context, collection string, settings api.CollectionSettings) error {
	return cmp.Or(d.call(ctx, "configure", collection, settings, nil), awaitIdle(ctx, d))
}

func (d natsDoor) remove(ctx context.Context, collection string, ids []string) error {
	var deletions []api.Deletion
	for _, id := range ids {
		deletions = append(deletions, api.Deletion{ID: id})
	}
	return d.hear(ctx, "events."+collection+".deleted", len(ids), nil, requestEach(ctx, d, "delete."+collection, deletions))
}

func (d natsDoor) drop(ctx context.Context, collection string) error {
	return d.call(ctx, "drop", collection, nil, nil)
}

type httpDoor struct{ url, key string }

func (httpDoor) String() string { return "HTTP" }

func (d httpDoor) send(ctx context.Context, method, path, contentType, body string, into any) error {
	request, err := http.NewRequestWithContext(ctx, method, d.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + d.key}, "Content-Type": {cmp.Or(contentType, "application/json")}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %s", method, path, reply)
	} else if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(reply, into)
}

func (d httpDoor) ingest(ctx context.Context, collection, path string, _ int) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("file", path) // in memory
	_, _ = file.Write(content)
	_ = form.Close()
	var receipt struct{ Errors []string }
	err = d.send(ctx, "POST", "collections/"+collection+"/files?wait=true", form.FormDataContentType(), body.String(), &receipt)
	return cmp.Or(err, expect(len(receipt.Errors) == 0, fmt.Sprint(receipt.Errors)))
}

func (d httpDoor) ask(ctx context.Context, collection string, q api.Question) (a api.Answer, err error) {
	err = d.send(ctx, "POST", "collections/"+collection+"/"+string(q.Mode), "", asJSON(q), &a)
	return a, err
}

func (d httpDoor) batch(ctx context.Context, collection string, questions []api.Question) error {
	path, tickets := "collections/"+collection+"/questions", make([]struct{ ID string }, len(questions))
	for i, q := range questions {
		if err := d.send(ctx, "POST", path, "", asJSON(q), &tickets[i]); err != nil {
			return err
		}
	}
	for _, ticket := range tickets {
		var a api.Answer
		err := d.send(ctx, "GET", path+"/"+ticket.ID+"?wait=60", "", "", &a)
		if err := cmp.Or(err, answered(a)); err != nil {
			return err
		}
	}
	return nil
}

func (d httpDoor) list(ctx context.Context, collection string) (int, error) {
	return countPages(func(after string, page *api.DocumentPage) error {
		return d.send(ctx, "GET", "collections/"+collection+"/documents?limit=1000&after="+after, "", "", page)
	})
}

func (d httpDoor) status(ctx context.Context) (s api.Status, err error) {
	err = d.send(ctx, "GET", "status", "", "", &s)
	return s, err
}

func (d httpDoor) configure(ctx context.Context, collection string, settings api.CollectionSettings) error {
	return cmp.Or(d.send(ctx, "PATCH", "collections/"+collection, "", asJSON(settings), nil), awaitIdle(ctx, d))
}

func (d httpDoor) remove(ctx context.Context, collection string, ids []string) error {
	for i, id := range ids {
		if err := d.send(ctx, "DELETE", fmt.Sprintf("collections/%s/document?id=%s&wait=%t", collection, id, i == len(ids)-1), "", "", nil); err != nil {
			return err
		}
	}
	return nil
}

func (d httpDoor) drop(ctx context.Context, collection string) error {
	return d.send(ctx, "DELETE", "collections/"+collection, "", "", nil)
}
