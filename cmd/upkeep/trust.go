package main

import "github.com/spf13/pflag"

func (a *app) trustFlags(*pflag.FlagSet) {}
