package main

import "github.com/spf13/cobra"

func (a *app) bumpCommand() *cobra.Command { return &cobra.Command{Use: "bump", Hidden: true} }
