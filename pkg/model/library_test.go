package model

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/fault"
)

const kiln = "The kiln cools overnight."

// folder makes a checkpoint of links to the default embedder's files, and of files with the given content. An empty
// content leaves the file out.
func folder(t *testing.T, changes map[string]string) string {
	original, err := libraries[Int8].checkpoint(t.Context(), DefaultEmbedder)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "1_Pooling"), 0o700))
	for _, file := range []string{"config.json", "tokenizer.json", "vocab.txt", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json", weightsFile} {
		if _, changed := changes[file]; !changed {
			path, err := original.files.Path(t.Context(), file)
			require.NoError(t, err)
			require.NoError(t, os.Symlink(path, filepath.Join(dir, file)))
		}
	}
	for file, content := range changes {
		if content != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
		}
	}
	return dir
}

func embedderOf(t *testing.T, name string) Embedder {
	embedder, err := libraries[Int8].Embedder(t.Context(), name)
	require.NoError(t, err)
	return embedder
}

func vectorOf(t *testing.T, embedder Embedder, passage string) []float32 {
	vector, err := only(embedder.EmbedPassages(t.Context(), []string{passage}))
	require.NoError(t, err)
	return vector
}

func TestAFolderGivesTheSameModel(t *testing.T) {
	named, copied := embedderOf(t, DefaultEmbedder), embedderOf(t, folder(t, map[string]string{"tokenizer.json": ""}))
	assert.Same(t, named, embedderOf(t, DefaultEmbedder))
	assert.Equal(t, named.Fingerprint(), copied.Fingerprint())
	assert.Equal(t, vectorOf(t, named, kiln), vectorOf(t, copied, kiln))
	assert.NotEqual(t, named.Fingerprint(), embedderOf(t, multilingual).Fingerprint())
}

func TestPrefixesComeFromTheCheckpoint(t *testing.T) {
	dir := folder(t, map[string]string{"config_sentence_transformers.json": `{"prompts": {"query": "ask: ", "document": "", "passage": "a text: "}}`})
	plain, prefixed := embedderOf(t, DefaultEmbedder), embedderOf(t, dir)
	assert.NotEqual(t, plain.Fingerprint(), prefixed.Fingerprint())
	assert.InDelta(t, 1, dot(vectorOf(t, plain, "a text: "+kiln), vectorOf(t, prefixed, kiln)), 1e-6)
	query, err := prefixed.EmbedQuery(t.Context(), kiln)
	require.NoError(t, err)
	assert.InDelta(t, 1, dot(vectorOf(t, plain, "ask: "+kiln), query), 1e-6)
	window, err := libraries[Int8].Window(t.Context(), dir)
	require.NoError(t, err)
	assert.Equal(t, 256-2-3, window.Tokens)
}

func TestPoolingComesFromTheCheckpoint(t *testing.T) {
	mean := embedderOf(t, DefaultEmbedder).(*localEmbedder)
	var b buffers
	err := mean.network.infer(mean.Single(mean.Encode(kiln)), &b)
	states := b.output
	require.NoError(t, err)
	width := mean.Dimensions()
	largest := make([]float32, width)
	for i, value := range states {
		if i < width || value > largest[i%width] {
			largest[i%width] = value
		}
	}
	for settings, want := range map[string][]float32{`{"pooling_mode_cls_token": true}`: states[:width], `{"pooling_mode": "max"}`: largest} {
		embedder := embedderOf(t, folder(t, map[string]string{"1_Pooling/config.json": settings}))
		assert.NotEqual(t, mean.Fingerprint(), embedder.Fingerprint())
		assert.InDelta(t, 1, dot(resize(want, 1), vectorOf(t, embedder, kiln)), 1e-3, settings)
	}
}

func TestAWindowNeedsNoWeights(t *testing.T) {
	window, err := libraries[Int8].Window(t.Context(), folder(t, map[string]string{weightsFile: ""}))
	require.NoError(t, err)
	assert.Equal(t, 254, window.Tokens)
	assert.Equal(t, 3, window.Count("The door."))
}

func TestWhatCannotRunIsPermanentAndNamed(t *testing.T) {
	for cause, changes := range map[string]map[string]string{
		"mpnet":     {"config.json": `{"model_type": "mpnet"}`, weightsFile: ""},
		"Dense":     {"modules.json": `[{"type": "sentence_transformers.models.Dense"}]`},
		"lasttoken": {"1_Pooling/config.json": `{"pooling_mode_lasttoken": true}`},
		"LFS":       {weightsFile: "version 1\noid sha256:0\n"},
		weightsFile: {weightsFile: ""},
		"vocab.txt": {"tokenizer.json": "", "vocab.txt": ""},
	} {
		_, err := libraries[Int8].Embedder(t.Context(), folder(t, changes))
		assert.True(t, fault.IsPermanent(err), cause)
		assert.ErrorContains(t, err, cause)
	}
	_, err := libraries[Int8].Reranker(t.Context(), DefaultEmbedder)
	assert.ErrorContains(t, err, "BertModel")
	_, err = NewLibrary(Config{Precision: "int4"}).Embedder(t.Context(), DefaultEmbedder)
	assert.ErrorContains(t, err, "int4")
}

func TestLongPassagesAreReadToTheirEnd(t *testing.T) {
	const question = "Where is the key?"
	filler := strings.Join(recorded[struct{ Passages []string }](t, "rankings.json")[0].Passages, " ") + strings.Repeat(" The yard is quiet. ", 8)
	passages := []string{filler + "The boat is at the pier.", "", filler + "The key is in the woodshed."}

	embedder := embedderOf(t, DefaultEmbedder)
	vectors, err := embedder.EmbedPassages(t.Context(), append(passages, question))
	require.NoError(t, err)
	assert.Greater(t, dot(vectors[2], vectors[3]), dot(vectors[0], vectors[3]))
	assert.InDelta(t, 1, dot(vectors[1], vectors[1]), 1e-5)

	reranker, err := libraries[Int8].Reranker(t.Context(), DefaultReranker)
	require.NoError(t, err)
	scores, err := reranker.Score(t.Context(), question, passages)
	require.NoError(t, err)
	require.Greater(t, reranker.(*localReranker).Count(filler), 512)
	assert.Greater(t, scores[2], scores[0], "their first windows are the same")
	_, err = reranker.Score(t.Context(), filler, []string{kiln})
	require.NoError(t, err)

	reader, err := libraries[Int8].Reader(t.Context(), DefaultReader)
	require.NoError(t, err)
	spans, err := reader.Read(t.Context(), question, passages[1:])
	require.NoError(t, err)
	assert.Zero(t, spans[0].End)
	assert.Less(t, spans[0].Logit, spans[0].Null)
	assert.Regexp(t, `^(in )?(the )?woodshed$`, passages[2][spans[1].Start:spans[1].End])
}

func TestModelsFailOnceClosed(t *testing.T) {
	library := NewLibrary(Config{Threads: 1})
	embedder, err := library.Embedder(t.Context(), DefaultEmbedder)
	require.NoError(t, err)
	require.NoError(t, library.Close())
	_, err = embedder.EmbedQuery(t.Context(), kiln)
	assert.ErrorIs(t, err, errClosed)
	_, err = library.Reranker(t.Context(), DefaultReranker)
	assert.Error(t, err)
	assert.NoError(t, library.Close())
}
