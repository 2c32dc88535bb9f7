package testenv

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"path/filepath"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const frontProxyName = "front-proxy-client"

// writeFrontProxyCertificates makes what kube-apiserver proves itself with to aggregated servers.
func writeFrontProxyCertificates(dir string) error {
	caKey, caErr := rsa.GenerateKey(rand.Reader, 2048)
	key, keyErr := rsa.GenerateKey(rand.Reader, 2048)
	if err := errors.Join(caErr, keyErr); err != nil {
		return err
	}
	ca, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "front-proxy-ca"}, caKey)
	if err != nil {
		return err
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: frontProxyName}, NotBefore: ca.NotBefore, NotAfter: ca.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca, key.Public(), caKey)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	write := func(name string, der []byte) error {
		return certutil.WriteCert(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der}))
	}
	return errors.Join(certErr, keyErr, write("front-proxy-ca.crt", ca.Raw), write("front-proxy.crt", cert),
		keyutil.WriteKey(filepath.Join(dir, "front-proxy.key"), keyPEM))
}
