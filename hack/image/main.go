// Command image makes a container image of static programs, without Docker. The same files give the
// same digest, which it prints.
//
//	image -name REPOSITORY:TAG [-archive FILE] [-push] [-entrypoint "ARGS"] ARCH=FOLDER...
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

var (
	imageName  = flag.String("name", "", "REPOSITORY:TAG")
	archive    = flag.String("archive", "", "write an OCI archive to this file")
	push       = flag.Bool("push", false, "push, with the credentials of `docker login` or `podman login`")
	entrypoint = flag.String("entrypoint", "", "the program and its first arguments")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(folders []string) error {
	tag, err := name.NewTag(*imageName, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("-name must be REGISTRY/REPOSITORY:TAG: %w", err)
	}
	if len(folders) == 0 {
		return errors.New("name the files of each platform as ARCH=FOLDER")
	}
	index, err := newIndex(folders, strings.Fields(*entrypoint))
	if err == nil && *archive != "" {
		err = writeArchive(*archive, tag, index)
	}
	if err == nil && *push {
		err = remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	fmt.Println(digest)
	return err
}
