//go:build !unix

package command

import (
	"errors"
	"os"
)

var errUnsupported = errors.New("upkeep runs commands only on Linux and macOS")

func makePrivate(string) error      { return errUnsupported }
func hold(string) (*os.File, error) { return nil, errUnsupported }
func held(string) bool              { return false }
func launch(brief, *os.File) error  { return errUnsupported }
func kill(int)                      {}
