package stack

import "github.com/nats-io/nats.go"

// Embedded reports whether a home runs either of the servers. It is false for a nil stack.
func (s *Stack) Embedded() bool { return s != nil && s.home != nil }

// LocalNATS returns the NATS server if it runs in this process, and else nil, as for a nil stack.
func (s *Stack) LocalNATS() nats.InProcessConnProvider {
	if s == nil || s.nats == nil {
		return nil
	}
	return s.nats
}
