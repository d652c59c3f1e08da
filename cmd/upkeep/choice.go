package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	word  string
	words []string
	// chosen, if set, hears the word as soon as it is read.
	chosen func(word string)
}

func (c *choice) String() string { return c.word }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return errors.New("use " + either(c.words))
	}
	if c.word = word; c.chosen != nil {
		c.chosen(word)
	}
	return nil
}

func (c *choice) complete(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return c.words, cobra.ShellCompDirectiveNoFileComp
}
