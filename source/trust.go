package source

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/signature"
)

// Trust says whose commits count, and how upkeep signs its own. The files are
// read again at each fetch and push. A working tree is never verified.
type Trust struct {
	// TrustedKeys is a file or folder of SSH and OpenPGP public keys. If "", every commit counts.
	TrustedKeys string
	// SigningKey is the file of an SSH or OpenPGP private key, or "".
	SigningKey string
}

func (t Trust) keys() (*signature.Keys, error) {
	if t.TrustedKeys == "" {
		return nil, nil
	}
	keys, err := signature.ReadKeys(t.TrustedKeys)
	if err != nil {
		return nil, fmt.Errorf("--trusted-keys: %w", err)
	}
	return keys, nil
}

func (t Trust) signer() (*signature.Signer, error) {
	if t.SigningKey == "" {
		return nil, nil
	}
	signer, err := signature.ReadSigner(t.SigningKey)
	if err != nil {
		return nil, fmt.Errorf("--signing-key-file: %w", err)
	}
	return signer, nil
}

// A doubt is why a commit's files are not to be acted on.
type doubt struct {
	finding  format.Finding
	culprit  *Snapshot
	verified *Snapshot // the last files that were vouched for; nil if none ever were
}

// verify notes any doubt about a tip. An error means that the history cannot be read.
func (s *Snapshot) verify(keys *signature.Keys) error {
	if keys == nil {
		return nil
	}
	v := verifier{keys, time.Now()}
	at, fault, err := v.judge(s)
	if err != nil || fault == "" {
		return err
	}
	d := &doubt{culprit: at, finding: format.Finding{
		Subject: format.WholeCluster, Reason: format.UnverifiedCommit,
		Message: format.OneLine(fmt.Sprintf("commit %.12s %s", at.Commit(), fault)),
		Remedy:  "review what has changed, then push a signed commit that reverts it or vouches for it (git commit -S --allow-empty); or correct --trusted-keys",
	}}
	if d.verified, err = v.lastVerified(at); d.verified != nil {
		d.finding.Message += fmt.Sprintf("; the last verified commit is %.12s", d.verified.Commit())
	}
	s.doubt = d
	return err
}

// doubtedClusters are those of both commits, so that an unverified one can neither hide nor go unreported.
func (s *Snapshot) doubtedClusters() ([]string, error) {
	ours, verified := s.fleet(), cmp.Or(s.doubt.verified, s).fleet()
	if err := cmp.Or(ours.Lost(), verified.Lost()); err != nil {
		return nil, unreadable(err)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(ours.Names(), verified.Names()...)))), nil
}

// doubtedCluster is the cluster as it was last verified. Of one that never was,
// only the labels are read, to tell whose it is.
func (s *Snapshot) doubtedCluster(name string) (cluster format.Cluster, exists bool) {
	d := s.doubt
	if d.verified != nil {
		cluster, exists = d.verified.Cluster(name)
	}
	if !exists {
		if cluster, exists = s.fleet().Cluster(name); !exists {
			return cluster, false
		}
		cluster = format.Cluster{Name: name, File: cluster.File, Labels: cluster.Labels}
	}
	cluster.Faults = []format.Finding{d.finding}
	return cluster, true
}
