package server

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
)

// readMakers returns the shipped table, with the ClaimMakers of the file added unless path is empty.
func readMakers(path string) (*makers.Table, error) {
	table := &makers.Table{}
	if path == "" {
		return table, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	documents := utilyaml.NewYAMLReader(bufio.NewReader(file))
	for {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return table, nil
		}
		var maker *makers.Maker
		if err := cmp.Or(err, yaml.UnmarshalStrict(text, &maker)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if maker == nil {
			continue
		}
		if err := table.Add(*maker).ToAggregate(); err != nil {
			return nil, fmt.Errorf("%s: the ClaimMaker %q: %w", path, maker.Metadata.Name, err)
		}
	}
}
