package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/sheaf/sheaf/pkg/conda"
	"github.com/sheaf/sheaf/pkg/hub"
	"github.com/sheaf/sheaf/pkg/once"
)

// Library loads each model once, when it is first asked for, and runs them all on one pool of threads. It is safe for
// concurrent use. A model's name is a hub name, a folder, or a remote model such as openai:NAME.
type Library struct {
	config Config
	pool   *pool
	hub    func() (*hub.Client, error)
	cache  func() (string, error)

	checkpoints once.Map[*checkpoint]
	windows     once.Map[Window]
	embedders   once.Map[Embedder]
	rerankers   once.Map[Reranker]
	readers     once.Map[*Reader]

	// life bounds loads, which belong to no one caller.
	life context.Context
	end  context.CancelFunc

	mu   sync.Mutex
	open []io.Closer
}

// NewLibrary returns a library that has downloaded and loaded nothing yet.
func NewLibrary(config Config) *Library {
	if config.Threads < 1 {
		config.Threads = runtime.GOMAXPROCS(0) // follows a container's CPU limit
	}
	config.Precision = cmp.Or(config.Precision, Int8)
	l := &Library{config: config, pool: newPool(config.Threads)}
	l.life, l.end = context.WithCancel(context.Background())
	l.cache = sync.OnceValues(func() (string, error) {
		if config.Cache == "" {
			return conda.DefaultCache()
		}
		return filepath.Abs(config.Cache)
	})
	l.hub = sync.OnceValues(func() (*hub.Client, error) {
		cache, err := l.cache()
		return hub.NewClient(filepath.Join(cache, "models"), config.Progress), err
	})
	return l
}

// Threads is how many sequences run at once.
func (l *Library) Threads() int { return l.config.Threads }

// Embedder returns the named embedder.
func (l *Library) Embedder(ctx context.Context, name string) (Embedder, error) {
	if IsRemote(name) {
		return load(ctx, l, &l.embedders, name, l.remoteEmbedder)
	}
	return load(ctx, l, &l.embedders, name, l.localEmbedder)
}

// Window returns the named embedder's window. It needs neither the weights nor ONNX Runtime.
func (l *Library) Window(ctx context.Context, name string) (Window, error) {
	if IsRemote(name) {
		return load(ctx, l, &l.windows, name, l.remoteWindow)
	}
	return load(ctx, l, &l.windows, name, l.localWindow)
}

// Reranker returns the named cross-encoder.
func (l *Library) Reranker(ctx context.Context, name string) (Reranker, error) {
	if IsRemote(name) {
		return load(ctx, l, &l.rerankers, name, l.remoteReranker)
	}
	return load(ctx, l, &l.rerankers, name, l.localReranker)
}

// Reader returns the named extractive reader.
func (l *Library) Reader(ctx context.Context, name string) (*Reader, error) {
	return load(ctx, l, &l.readers, name, l.localReader)
}

func load[M any](ctx context.Context, l *Library, loaded *once.Map[M], name string, produce func(context.Context, string) (M, error)) (M, error) {
	m, err := loaded.Get(ctx, name, func() (M, error) { return produce(l.life, name) })
	if err != nil {
		err = fmt.Errorf("model %s: %w", name, err)
	}
	return m, err
}

// keep closes a resource with the library, or at once if the library is closed.
func (l *Library) keep(resource io.Closer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil {
		return errors.Join(errClosed, resource.Close())
	}
	l.open = append(l.open, resource)
	return nil
}

// Close stops downloads, waits for the sequences that are running and frees the models, which fail from then on.
func (l *Library) Close() error {
	l.end()
	l.pool.close()
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	for _, resource := range l.open {
		err = errors.Join(err, resource.Close())
	}
	l.open = nil
	return err
}
