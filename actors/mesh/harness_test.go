package mesh

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const (
	childRole = "MESH_TEST_CHILD"
	quickBeat = 100 * time.Millisecond
)

var shared = must(NewCredentials())

var echo = Service{Name: "echo", Version: 1, Accept: func(*Link) Receiver {
	return func(link *Link, message []byte) {
		_ = link.Send(message)
		Recycle(message)
	}
}}

var sink = Service{Name: "sink", Version: 1, Accept: func(*Link) Receiver { return ignore }}

func ignore(_ *Link, message []byte) { Recycle(message) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMain(m *testing.M) {
	role, argument, _ := strings.Cut(os.Getenv(childRole), " ")
	switch role {
	case "":
		goleak.VerifyTestMain(m)
	case "credentials":
		fmt.Printf("%x\n", must(LoadCredentials(argument)).certificate.Leaf.PublicKey)
	case "listen", "relay":
		serveChild(role, argument)
	}
}

// serveChild serves until its standard input closes. A relay passes messages through a link to itself, whose two ends
// are therefore suspended together.
func serveChild(role, address string) {
	input := bufio.NewReader(os.Stdin)
	credentials := must(ParseCredentials(must(input.ReadBytes(0))))
	config := Config{Credentials: credentials}
	if role == "relay" {
		config.beat = quickBeat
	}
	e := must(Listen(address, config, echo, sink))
	answer := e.Address()
	if role == "relay" {
		inner := must(e.Dial(context.Background(), e.Address(), "sink", 1, ignore))
		answer = must(Listen("", Config{Credentials: credentials}, Service{Name: "echo", Version: 1, Accept: func(*Link) Receiver {
			return func(link *Link, _ []byte) { _ = link.Send(fmt.Append(nil, inner.Err())) }
		}})).Address()
	}
	fmt.Println(answer)
	_, _ = io.Copy(io.Discard, input)
}

// child starts this binary in a role, and returns the first line that it prints.
func child(t testing.TB, role string) (*os.Process, string) {
	t.Helper()
	command := exec.Command(must(os.Executable()))
	command.Env = append(os.Environ(), childRole+"="+role)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	input, output := must(command.StdinPipe()), must(command.StdoutPipe())
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		if stderr.Len() > 0 {
			t.Errorf("the child wrote to standard error:\n%s", &stderr)
		}
	})
	_, _ = input.Write(append(shared.Bytes(), 0))
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return command.Process, strings.TrimSpace(line)
}

func listen(t testing.TB, config Config, services ...Service) *Endpoint {
	if config.Credentials == nil {
		config.Credentials = shared
	}
	e := must(Listen("", config, services...))
	t.Cleanup(e.Close)
	return e
}

// dial returns a link, and a channel of what it receives.
func dial(t testing.TB, e *Endpoint, address, service string) (*Link, chan []byte) {
	t.Helper()
	replies := make(chan []byte, 4096)
	link, err := e.Dial(t.Context(), address, service, 1, func(_ *Link, message []byte) { replies <- message })
	if err != nil {
		t.Fatal(err)
	}
	return link, replies
}

func ask(t testing.TB, link *Link, replies chan []byte, message []byte) []byte {
	if err := link.Send(message); err != nil {
		t.Fatal(err)
	}
	select {
	case reply := <-replies:
		return reply
	case <-link.Done():
		t.Fatal(link.Err())
		return nil
	}
}

func wantEcho(t *testing.T, address string) {
	t.Helper()
	link, replies := dial(t, listen(t, Config{}), address, "echo")
	if reply := ask(t, link, replies, []byte("ping")); string(reply) != "ping" {
		t.Errorf("the echo is %q", reply)
	}
}
