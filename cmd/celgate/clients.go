package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/celgate/celgate/server"
)

func addClientFlags(flags *pflag.FlagSet, clients *server.Clients) {
	flags.StringVar(&clients.CAFile, "client-ca", "", "answer only clients whose certificate an authority in this file has signed (default: anyone)")
	flags.StringSliceVar(&clients.Names, "client-names", nil, "common names that --client-ca accepts (default: any)")
}

func validateClients(clients server.Clients) error {
	if len(clients.Names) > 0 && clients.CAFile == "" {
		return errors.New("--client-names needs --client-ca")
	}
	return nil
}
