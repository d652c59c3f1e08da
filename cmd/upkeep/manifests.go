package main

import "github.com/spf13/cobra"

func (a *app) manifestsCommand() *cobra.Command { return &cobra.Command{Use: "manifests"} }
