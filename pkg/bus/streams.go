package bus

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/wait"
)

// Streams and buckets, without the prefix. Each [Lane] also names a stream.
const (
	writes  = "writes"
	asks    = "asks"
	chores  = "chores"
	answers = "answers"
	events  = "events"

	uploads = "uploads" // large bodies of producers; refuses when full
	spill   = "spill"   // large bodies between stages, and large answers
)

const (
	// interactiveAge clears the lane of questions that nobody has rescued.
	interactiveAge = 2 * time.Minute
	dedupeWindow   = 2 * time.Minute
	keeperInterval = 5 * time.Second
)

func (b *Bus) name(short string) string {
	return strings.ReplaceAll(b.cfg.Prefix, ".", "_") + "_" + short
}

func (b *Bus) stream(ctx context.Context, short string) (jetstream.Stream, error) {
	return b.js.Stream(ctx, b.name(short))
}

// lacks tells a stream that does not exist from one that is electing a leader, and is as silent to a publisher.
func (b *Bus) lacks(ctx context.Context, short string) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.stream(ctx, short)
	return errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, nats.ErrNoResponders)
}

// workQueue describes a stream that deletes on ack, refuses when full, and wakes the workers.
func (b *Bus) workQueue(short string, storage jetstream.StorageType, subjects ...string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: b.name(short), Subjects: subjects, Storage: storage, Replicas: b.cfg.Replicas,
		Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew,
		RePublish: &jetstream.RePublish{Source: b.subject(">"), Destination: b.subject("wake", short, ">"), HeadersOnly: true},
	}
}

// entrance describes a work queue that producers write to.
func (b *Bus) entrance(short string, size int64, verbs ...string) jetstream.StreamConfig {
	config := b.workQueue(short, jetstream.FileStorage)
	for _, verb := range verbs {
		config.Subjects = append(config.Subjects, b.subject(verb, "*"), b.subject(replayMark+verb, "*"))
	}
	config.MaxBytes, config.Duplicates, config.AllowAtomicPublish = size, dedupeWindow, true
	config.MaxConsumers = 10_000 // one for each collection in use; the server's default is 1,000
	return config
}

func (b *Bus) streamConfigs() []jetstream.StreamConfig {
	interactive := b.workQueue(string(Interactive), jetstream.MemoryStorage, b.subject(stageToken, string(Interactive), "*", "*"))
	interactive.MaxAge = interactiveAge

	nudges := b.workQueue(chores, jetstream.MemoryStorage, b.subject(choreToken, "*", "*"))
	nudges.MaxMsgsPerSubject, nudges.DiscardNewPerSubject = 1, true

	// Answers enter by an inner subject, so that subscribers hear only the one that was stored.
	offered, stored := b.subject(offerToken, ">"), b.subject(answers, ">")
	answered := jetstream.StreamConfig{
		Name: b.name(answers), Subjects: []string{offered}, Replicas: b.cfg.Replicas, MaxAge: b.cfg.Retention,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true, AllowDirect: true,
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: offered, Destination: stored},
		RePublish:        &jetstream.RePublish{Source: stored, Destination: stored},
	}

	announced := jetstream.StreamConfig{
		Name: b.name(events), Subjects: []string{b.subject(events, "*", "*")}, Replicas: b.cfg.Replicas,
		MaxAge: b.cfg.Retention, MaxBytes: b.cfg.StreamBytes / 8,
	}
	if b.cfg.Replicas == 1 {
		announced.PersistMode = jetstream.AsyncPersistMode // an event is not worth an fsync
	}

	return []jetstream.StreamConfig{
		b.entrance(writes, b.cfg.StreamBytes, VerbIngest, VerbDelete),
		b.entrance(asks, b.cfg.StreamBytes/4, VerbAsk),
		b.workQueue(string(Queued), jetstream.FileStorage, b.subject(stageToken, string(Queued), "*", "*")),
		interactive, nudges, answered, announced,
	}
}

func (b *Bus) bucketConfigs() []jetstream.ObjectStoreConfig {
	return []jetstream.ObjectStoreConfig{
		{Bucket: b.name(uploads), Replicas: b.cfg.Replicas, MaxBytes: 2 * b.cfg.StreamBytes},
		{Bucket: b.name(spill), Replicas: b.cfg.Replicas},
	}
}

// Provision creates the streams, or brings them in line with the config. Many workers may call it
// at once. From then until Close, the bus recreates any stream that goes missing.
func (b *Bus) Provision(ctx context.Context) error {
	// Workers that race to create a stream, or a cluster that is electing a leader, can fail a try.
	const tries = 6
	err := b.create(ctx, nil)
	for try := 1; err != nil && try < tries && wait.For(ctx, backoff(try, 100*time.Millisecond, time.Second)); try++ {
		err = b.create(ctx, nil)
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.Code != http.StatusServiceUnavailable && refusal.ErrorCode != codeNoPeers {
		return fmt.Errorf("set up JetStream: %w", err) // the settings do not fit the server
	} else if err != nil {
		return unavailable("set up JetStream", err)
	}
	b.keeping.Do(func() { b.keeper.Go(b.keep) })
	return nil
}

// create sets up every stream that is not named in present.
func (b *Bus) create(ctx context.Context, present []string) error {
	for _, config := range b.streamConfigs() {
		if slices.Contains(present, config.Name) {
			continue
		}
		_, err := b.js.CreateOrUpdateStream(ctx, config)
		if errorCode(err) == jetstream.JSErrCodeMaximumConsumersLimit {
			config.MaxConsumers = -1 // the account's own, lower limit
			_, err = b.js.CreateOrUpdateStream(ctx, config)
		}
		if err != nil {
			return fmt.Errorf("stream %s: %w", config.Name, err)
		}
	}
	for _, config := range b.bucketConfigs() {
		if slices.Contains(present, bucketStream(config.Bucket)) {
			continue
		}
		if _, err := b.js.CreateOrUpdateObjectStore(ctx, config); err != nil {
			return fmt.Errorf("bucket %s: %w", config.Bucket, err)
		}
	}
	// An autoscaler reads a stage's backlog from its consumer, even while the stage has no worker.
	for _, lane := range []Lane{Interactive, Queued} {
		if slices.Contains(present, b.name(string(lane))) {
			continue
		}
		for _, stage := range Stages {
			if _, err := b.js.CreateOrUpdateConsumer(ctx, b.name(string(lane)), b.stageConsumer(lane, stage)); err != nil {
				return fmt.Errorf("consumer %s: %w", stage, err)
			}
		}
	}
	return nil
}

func (b *Bus) checkStreams() { signal(b.suspect) }

// keep recreates missing streams: those in memory after a restart, and all after a lost store.
func (b *Bus) keep() {
	for wait.For(b.life, 50*time.Millisecond) {
		select {
		case <-b.life.Done():
			return
		case <-b.suspect:
		case <-time.After(keeperInterval):
		}
		if !b.conn.IsConnected() {
			continue
		}
		var present []string
		names := b.js.StreamNames(b.life)
		for name := range names.Name() {
			present = append(present, name)
		}
		err := names.Err()
		if err == nil {
			err = b.create(b.life, present)
		}
		if err != nil && b.life.Err() == nil {
			b.log.Warn("cannot check the streams", "error", err)
		}
	}
}

func (b *Bus) consumer(name, filter string) jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{
		Durable: name, FilterSubject: filter, AckPolicy: jetstream.AckExplicitPolicy, AckWait: b.cfg.AckWait,
	}
}

func (b *Bus) stageConsumer(lane Lane, stage string) jetstream.ConsumerConfig {
	return b.consumer(stage, b.stageSubject(lane, stage, "*"))
}

func (b *Bus) stageSubject(lane Lane, stage, collection string) string {
	return b.subject(stageToken, string(lane), stage, collection)
}

// subjectCounts returns how many messages each subject under filter holds.
func subjectCounts(ctx context.Context, stream jetstream.Stream, filter string) (map[string]uint64, error) {
	if stream.CachedInfo().State.Msgs == 0 {
		return nil, nil
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}

// nextStored returns the first message under filter whose sequence is at least from, or nil.
func nextStored(ctx context.Context, stream jetstream.Stream, filter string, from uint64) (*jetstream.RawStreamMsg, error) {
	msg, err := stream.GetMsg(ctx, max(from, 1), jetstream.WithGetMsgSubject(filter))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}
