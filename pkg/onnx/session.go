package onnx

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
)

var starting sync.Mutex

// Start loads ONNX Runtime from a shared library, unless the process already has.
func Start(library string) error {
	starting.Lock()
	defer starting.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	ort.SetSharedLibraryPath(library)
	if err := ort.InitializeEnvironment(ort.WithLogLevelError()); err != nil {
		return fmt.Errorf("load ONNX Runtime from %s: %w", library, err)
	}
	return ort.DisableTelemetry()
}

// Session runs one graph, each run on the calling thread alone. Runs may overlap, and share the weights.
type Session struct{ session *ort.DynamicAdvancedSession }

// Load reads the graph saved in dir.
func Load(dir string) (*Session, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer release(options)
	err = errors.Join(
		options.SetIntraOpNumThreads(1),
		options.SetInterOpNumThreads(1),
		options.SetMemPattern(false), // it would keep a plan for every length of input
		options.SetGraphOptimizationLevel(ort.GraphOptimizationLevelEnableBasic),
	)
	if err != nil {
		return nil, err
	}
	session, err := ort.NewDynamicAdvancedSession(filepath.Join(dir, GraphFile), []string{string(Input)}, []string{output}, options)
	if err != nil {
		return nil, fmt.Errorf("load the graph in %s: %w", dir, err)
	}
	return &Session{session}, nil
}

// Matrix is an input or an output, row after row.
type Matrix struct {
	Values []float32
	Rows   int
}

func (m Matrix) tensor() (*ort.Tensor[float32], error) {
	return ort.NewTensor(ort.NewShape(1, int64(m.Rows), int64(len(m.Values)/m.Rows)), m.Values)
}

// Run fills output, which must have the shape that the graph gives for the input.
func (s *Session) Run(input, output Matrix) error {
	in, err := input.tensor()
	if err != nil {
		return err
	}
	defer release(in)
	out, err := output.tensor()
	if err != nil {
		return err
	}
	defer release(out)
	return s.session.Run([]ort.Value{in}, []ort.Value{out})
}

// Close frees the session. No run may be under way.
func (s *Session) Close() error { return s.session.Destroy() }

// release frees C memory, which fails only for what is already freed.
func release(resource interface{ Destroy() error }) { _ = resource.Destroy() }
