package gateway

import (
	"context"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/wait"
)

func (s *Service) routeEvents(r router) {
	schemaOf[api.Event](r)
	routeStream(r, r.operation("events", "GET /v1/events", api.Read, "Follow what becomes of documents"),
		"From now on, an Event each time that a document reaches a state. The event's name is its kind.", s.events)
}

// events passes on those that the visitor may see, for as long as their key is good.
func (s *Service) events(ctx context.Context, v visitor, in *ForCollection, out *stream) error {
	if in.Collection != "" {
		if err := v.caller.May(api.Read, in.Collection); err != nil {
			return err
		}
	}
	ctx, cancel := s.untilDrain(ctx)
	defer cancel()
	stop, err := v.Events(ctx, in.Collection, func(e api.Event) {
		if ctx.Err() == nil {
			out.send(string(e.Kind), e)
		}
	})
	if err != nil {
		return err
	}
	defer stop()
	for {
		out.write(": listening")
		if !wait.For(ctx, heartbeat) {
			return nil
		}
		if _, err := s.identify(ctx, v.key); err != nil {
			return err
		}
	}
}
