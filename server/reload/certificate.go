package reload

import (
	"bytes"
	"time"

	"github.com/celgate/celgate/server/registration"
)

// trustTime is for every kube-apiserver to see a new authority. It is generous, since nothing waits for it.
const trustTime = 2 * time.Second

// followCertificate serves the offered certificate once kube-apiserver trusts it, and gives what both certificates need.
func (c *Cluster) followCertificate() ([]registration.Need, error) {
	served, offered := c.Served.Bundle(), c.Offered.Bundle()
	options := c.Leader.Options
	need := options.TrustNeed(offered.CA)
	if served.Equal(offered) {
		return []registration.Need{need}, nil
	}
	if !bytes.Equal(served.CA, offered.CA) && !c.isTrusted(need) {
		return []registration.Need{options.TrustNeed(served.CA), need}, nil
	}
	c.Log.Info("serving a new certificate")
	return []registration.Need{need}, c.Served.Set(offered)
}

// isTrusted reports whether a need has been met for trustTime. If not, a later round is on its way.
func (c *Cluster) isTrusted(need registration.Need) bool {
	if !c.registered.Meets(need) {
		c.trusted.id = ""
		return false
	}
	if c.trusted.id != need.ID {
		c.trusted.id, c.trusted.from = need.ID, time.Now().Add(trustTime)
	}
	c.loop.TriggerAt(c.trusted.from)
	return !time.Now().Before(c.trusted.from)
}
