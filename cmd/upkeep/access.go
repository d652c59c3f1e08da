package main

import "github.com/spf13/pflag"

func (a *app) accessFlags(*pflag.FlagSet) {}
