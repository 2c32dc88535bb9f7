package trust

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// newRegistration has two webhooks with the path suffix, or with no path for "none".
func newRegistration(suffix string) *registration {
	r := &registration{}
	for i, name := range []string{"tenants.validate.claimcheck.dev", "unlabelled.persistentvolumes.mutate.claimcheck.dev"} {
		e := endpoint{pointer: fmt.Sprint("/", i), webhook: name}
		if suffix != "none" {
			e.path = plainPath(name) + suffix
		}
		r.endpoints = append(r.endpoints, e)
	}
	return r
}

// commit plays kube-apiserver's part in save.
func (r *registration) commit() {
	for _, op := range r.patch {
		for i := range r.endpoints {
			switch e := &r.endpoints[i]; op.Path {
			case e.pointer + "/caBundle":
				e.bundle = op.Value.(string)
			case e.pointer + "/service/path":
				e.path = op.Value.(string)
			}
		}
	}
	r.patch = nil
}

func TestTheServedCertificateIsAlwaysTrustedAndValid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lifetime = 90 * 24 * time.Hour
		c, secret, r := &Certificate{host: "claimcheck.svc", lifetime: lifetime}, &corev1.Secret{Data: map[string][]byte{}}, newRegistration("")
		served := map[string]bool{}
		for end := time.Now().Add(3 * lifetime); time.Now().Before(end); {
			if c.isDue(secret) {
				if err := c.renew(secret); err != nil {
					t.Fatal(err)
				}
			}
			// A kube-apiserver may still have the bundle from before this sync.
			earlier, _ := base64.StdEncoding.DecodeString(r.endpoints[0].bundle)
			wait := c.sync(secret, []*registration{r})
			r.commit()
			current, _ := base64.StdEncoding.DecodeString(r.endpoints[1].bundle)
			if cert := c.serving.cert; !bytes.Contains(current, cert) || len(earlier) > 0 && !bytes.Contains(earlier, cert) || c.serving.remaining(c.host) < wait {
				t.Fatalf("at %s, it serves a certificate that is not trusted, or that ends before the next look", time.Now())
			}
			served[string(c.serving.cert)] = true
			time.Sleep(wait)
		}
		if len(served) != 5 {
			t.Errorf("%d certificates were served", len(served))
		}
	})
}

func TestADamagedCertificateIsDue(t *testing.T) {
	c := &Certificate{host: "claimcheck.svc", lifetime: time.Hour}
	for name, damage := range map[string]func(*corev1.Secret){
		"emptied":          func(s *corev1.Secret) { clear(s.Data) },
		"without its key":  func(s *corev1.Secret) { s.Data[corev1.TLSPrivateKeyKey] = nil },
		"for another host": func(s *corev1.Secret) { _ = (&Certificate{host: "other.svc", lifetime: time.Hour}).renew(s) },
	} {
		secret := &corev1.Secret{Data: map[string][]byte{pathKeyKey: []byte("kept")}}
		if err := c.renew(secret); err != nil || c.isDue(secret) || string(secret.Data[pathKeyKey]) != "kept" {
			t.Fatalf("after renewing: %v, %v", secret.Data, err)
		}
		damage(secret)
		if !c.isDue(secret) {
			t.Errorf("%s: not due", name)
		}
	}
}

// cluster is a Secret and a configuration that replicas share.
type cluster struct {
	secret       *corev1.Secret
	registration *registration
	earlier      bool
}

func newCluster(suffix string) *cluster {
	c := &cluster{secret: &corev1.Secret{Data: map[string][]byte{}}, registration: newRegistration(suffix)}
	addPathKey(c.secret)
	return c
}

// sync does what the replica would for a change, and for the write that this brings. It returns the token.
func (c *cluster) sync(p *Paths) string {
	for range 2 {
		_, _ = p.sync(c.secret, []*registration{c.registration}, func() (bool, error) { return c.earlier, nil })
		c.registration.commit()
	}
	return strings.TrimPrefix(strings.TrimPrefix(c.registration.endpoints[1].path, "/mutate/persistentvolumes"), "/")
}

func newPaths() *Paths { return &Paths{changed: func() {}, called: true} }

func TestTokensAreReplaced(t *testing.T) {
	for name, cause := range map[string]func(*cluster, *Paths, string){
		"after a failed call":         func(_ *cluster, p *Paths, token string) { p.Expose(token) },
		"after an hour":               func(*cluster, *Paths, string) { time.Sleep(tokenLifetime + time.Minute) },
		"when a replica starts":       func(c *cluster, _ *Paths, _ string) { c.sync(newPaths()) },
		"after a replica's first use": func(_ *cluster, p *Paths, token string) { p.called = false; p.Accepts(token) },
		"when a sync drops the paths": func(c *cluster, _ *Paths, _ string) {
			time.Sleep(time.Minute)
			c.registration = newRegistration("none")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, lagging, p := newCluster("none"), newPaths(), newPaths()
				c.sync(lagging)
				old := c.sync(p)
				cause(c, p, old)
				replaced := c.sync(p)
				if replaced == old || !p.Accepts(old) || !p.Accepts(replaced) || !lagging.Accepts(replaced) {
					t.Fatalf("%q became %q, and not both are accepted", old, replaced)
				}
				time.Sleep(pathGrace)
				if c.sync(p) != replaced || p.Accepts(old) || !p.Accepts(replaced) {
					t.Error("the old token is still accepted, or the new one is not")
				}
			})
		})
	}
}

func TestOnlyASignedTokenIsAccepted(t *testing.T) {
	c, p := newCluster("none"), newPaths()
	if p.Accepts(sign(nil, time.Now().Unix())) {
		t.Error("a token is accepted before there is a key")
	}
	token := c.sync(p)
	number, mac, _ := strings.Cut(token, "-")
	for _, guess := range []string{"", number, number + "-", "9" + number + "-" + mac, "+" + token, token + "0", sign([]byte("other"), time.Now().Unix())} {
		if p.Accepts(guess) {
			t.Errorf("%q is accepted", guess)
		}
	}
}

func TestPlainPathsLastAsLongAsEarlierReplicas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p := newCluster(""), newPaths()
		c.earlier = true
		if token := c.sync(p); token != "" || !p.Accepts("") {
			t.Fatalf("the token is %q", token)
		}
		c.earlier = false
		if token := c.sync(p); token == "" || !p.Accepts("") || !p.Accepts(token) {
			t.Fatalf("the token is %q, and not both paths are accepted", token)
		}
		time.Sleep(pathGrace)
		if token := c.sync(p); p.Accepts("") || !p.Accepts(token) {
			t.Error("the plain path is still accepted")
		}
	})
}
