package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value  *T
	words  []T
	chosen func()
}

func (c *choice[T]) String() string { return string(*c.value) }
func (c *choice[T]) Type() string   { return "string" }

func (c *choice[T]) list() (words []string) {
	for _, word := range c.words {
		words = append(words, string(word))
	}
	return words
}

func (c *choice[T]) addTo(cmd *cobra.Command, name, usage string) {
	cmd.Flags().Var(c, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.list(), cobra.ShellCompDirectiveNoFileComp))
}

func (c *choice[T]) Set(word string) error {
	if !slices.Contains(c.words, T(word)) {
		words := c.list()
		return fmt.Errorf("use %s or %s", strings.Join(words[:len(words)-1], ", "), words[len(words)-1])
	}
	if *c.value = T(word); c.chosen != nil {
		c.chosen()
	}
	return nil
}
