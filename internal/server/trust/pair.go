package trust

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// pair is a self-signed certificate and its key, in PEM. The bundles hold the certificate itself,
// so there is no authority that could vouch for anything else.
type pair struct{ cert, key []byte }

// issue uses ECDSA, where client-go's helper has RSA: a handshake costs a thirtieth.
func issue(host string, lifetime time.Duration) (pair, error) {
	const clockSkew = time.Hour
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return pair{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "claimcheck"}, DNSNames: []string{host},
		NotBefore: time.Now().Add(-clockSkew), NotAfter: time.Now().Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return pair{pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der}), keyPEM}, errors.Join(certErr, keyErr)
}

// remaining is zero for a pair that is missing, damaged, or for another host.
func (p pair) remaining(host string) time.Duration {
	parsed, err := tls.X509KeyPair(p.cert, p.key)
	if err != nil || parsed.Leaf.VerifyHostname(host) != nil {
		return 0
	}
	return time.Until(parsed.Leaf.NotAfter)
}

// Expiry returns when the first certificate in the PEM text ends, or 1970 if there is none.
func Expiry(cert []byte) time.Time {
	chain, err := certutil.ParseCertsPEM(cert)
	if err != nil {
		return time.Unix(0, 0)
	}
	return chain[0].NotAfter
}
