package catalog

import (
	"context"

	"github.com/sheaf/sheaf/pkg/api"
)

func (s *Service) offerDocuments() {
	offer(s, api.ListDocuments, s.documents)
	offer(s, api.GetDocument, s.document)
	offer(s, api.GetProgress, s.progress)
}

func (s *Service) documents(ctx context.Context, name string, query api.DocumentQuery) (api.DocumentPage, error) {
	if len(query.Prefixes) > api.MaxPrefixes {
		return api.DocumentPage{}, api.Errorf(api.Invalid, `give at most %d "prefixes"`, api.MaxPrefixes)
	}
	scope, err := s.scope(ctx, name)
	if err != nil {
		return api.DocumentPage{}, err
	}
	return s.Store.DocumentsIn(ctx, scope, query)
}

func (s *Service) document(ctx context.Context, name string, wanted api.DocumentID) (api.DocumentDetail, error) {
	if err := api.ValidateDocumentID(wanted.ID); err != nil {
		return api.DocumentDetail{}, api.Refuse(err)
	}
	scope, err := s.scope(ctx, name)
	if err != nil {
		return api.DocumentDetail{}, err
	}
	return s.Store.Document(ctx, scope, wanted.ID)
}

func (s *Service) progress(ctx context.Context, name string, query api.DocumentQuery) (api.DocumentPage, error) {
	if len(query.IDs) == 0 || len(query.IDs) > api.MaxPage {
		return api.DocumentPage{}, api.Errorf(api.Invalid, `"ids" must name from 1 to %d documents`, api.MaxPage)
	}
	collection, err := s.Store.Collection(ctx, name)
	if err != nil {
		return api.DocumentPage{}, err
	}
	page, err := s.Store.Documents(ctx, collection, api.DocumentQuery{IDs: query.IDs, States: query.States})
	for i, d := range page.Documents {
		if callerOf(ctx).Sees(d.Labels) {
			continue
		}
		page.Documents[i] = api.Document{ID: d.ID, State: d.State}
		if d.State == api.Failed { // the cause may quote the document
			page.Documents[i].Error = "it failed; `sheaf docs show` gives the cause to a key with one of its labels"
		}
	}
	return page, err
}
