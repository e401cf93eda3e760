package launch

import (
	"fmt"
	"testing"
)

func TestWorkersLeaveLoopbackOnlyToReachOtherMachines(t *testing.T) {
	for want, names := range map[string][]string{
		"[localhost at localhost:0 127.0.0.2 at 127.0.0.2:0 ::1 at [::1]:0]": {"localhost", "127.0.0.2", "::1"},
		"[self at 0.0.0.0:0 far at 0.0.0.0:0]":                               {"localhost", "far"},
	} {
		var hosts []*host
		for _, name := range names {
			hosts = append(hosts, &host{name: name})
		}
		chooseInterfaces(hosts, "self")
		var got []string
		for _, h := range hosts {
			got = append(got, h.name+" at "+h.listen)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
