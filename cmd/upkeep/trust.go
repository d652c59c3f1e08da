package main

import "github.com/spf13/pflag"

func (a *app) trustFlags(flags *pflag.FlagSet) {
	trust := &a.options.Source.Trust
	flags.StringVar(&trust.TrustedKeys, "trusted-keys", "", "act only on commits signed with the SSH or OpenPGP public keys in this `file` or folder")
	flags.StringVar(&trust.SigningKey, "signing-key-file", "", "sign status commits with the SSH or OpenPGP private key in this `file`")
}
