package certs

import (
	"crypto/tls"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// pair is a certificate followed by its authority, and its key, in PEM. The authority's key is
// thrown away, so it can vouch for nothing else.
type pair struct{ cert, key []byte }

func issue(host string, lifetime time.Duration) (pair, error) {
	// The library dates a certificate back by an hour, and counts that as part of its age.
	cert, key, err := certutil.GenerateSelfSignedCertKeyWithOptions(certutil.SelfSignedCertKeyOptions{Host: host, MaxAge: lifetime + time.Hour})
	return pair{cert, key}, err
}

// remaining is zero for a pair that is missing, damaged, or for another host.
func (p pair) remaining(host string) time.Duration {
	parsed, err := tls.X509KeyPair(p.cert, p.key)
	if err != nil || parsed.Leaf.VerifyHostname(host) != nil {
		return 0
	}
	return time.Until(parsed.Leaf.NotAfter)
}

// authority is empty for a pair that is missing or damaged.
func (p pair) authority() []byte {
	chain, err := certutil.ParseCertsPEM(p.cert)
	if err != nil {
		return nil
	}
	encoded, _ := certutil.EncodeCertificates(chain[len(chain)-1]) // It writes to memory.
	return encoded
}

// Expiry returns when the first certificate in the PEM text ends, or 1970 if there is none.
func Expiry(cert []byte) time.Time {
	chain, err := certutil.ParseCertsPEM(cert)
	if err != nil {
		return time.Unix(0, 0)
	}
	return chain[0].NotAfter
}
