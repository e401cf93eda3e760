package mesh

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"google.golang.org/grpc/credentials"
)

// CredentialsFile is the name of the one file that holds the credentials.
const CredentialsFile = "credentials.pem"

// ErrCredentials is the cause of a Dial whose peer holds other credentials.
var ErrCredentials = errors.New("the credentials differ")

// Credentials are a private key with its certificate. Two processes trust each other if they hold the same ones.
type Credentials struct {
	certificate tls.Certificate
	text        []byte
	path        string // Empty for those that live in memory.
}

// NewCredentials makes credentials that live in memory alone.
func NewCredentials() (*Credentials, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	// Peers compare keys and ignore dates, so clocks need not agree. RFC 5280 gives this date for "no expiry".
	template := &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)}
	template.Subject.CommonName = "settle"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	return ParseCredentials(slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

// ParseCredentials reads what [Credentials.Bytes] returned.
func ParseCredentials(text []byte) (*Credentials, error) {
	certificate, err := tls.X509KeyPair(text, text)
	if err != nil {
		return nil, fmt.Errorf("damaged credentials: %w", err)
	}
	return &Credentials{certificate: certificate, text: bytes.Clone(text)}, nil
}

// Bytes returns the credentials as PEM text, to pass to a child process through a pipe. They are secret.
func (c *Credentials) Bytes() []byte { return bytes.Clone(c.text) }

// LoadCredentials reads the credentials in a folder, and makes them if there are none. Processes that do so at once all
// get the same ones. An empty folder name means "settle" in the user's configuration folder.
func LoadCredentials(folder string) (*Credentials, error) {
	if folder == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for the credentials: %w", err)
		}
		folder = filepath.Join(config, "settle")
	}
	path := filepath.Join(folder, CredentialsFile)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createCredentials(path); err != nil {
			return nil, fmt.Errorf("cannot make %s: %w", path, err)
		}
	}
	text, err := readPrivate(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use the credentials: %w", err)
	}
	c, err := ParseCredentials(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; copy the file again, or delete it to get new ones", path, err)
	}
	c.path = path
	return c, nil
}

func createCredentials(path string) error {
	c, err := NewCredentials()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Exclusive creation never replaces the file of a process that came first, and works where there are no hard links.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.Write(c.text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// readPrivate refuses a file that others can reach. It gives a process that has just made the file time to fill it.
func readPrivate(path string) ([]byte, error) {
	const patience = 2 * time.Second
	info, err := os.Stat(path)
	for deadline := time.Now().Add(patience); err == nil && info.Size() == 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		info, err = os.Stat(path)
	}
	if err != nil {
		return nil, err
	}
	if mode := info.Mode().Perm(); mode&0o077 != 0 && runtime.GOOS != "windows" { // Windows keeps no such modes.
		return nil, fmt.Errorf("%s has the mode %04o, so other users can reach its key; run chmod 600 on it, or delete it "+
			"to get new ones if anybody may have read it", path, mode)
	}
	return os.ReadFile(path)
}

// transport returns TLS that accepts only a peer that proves it has our key, and calls rejected for any other.
func (c *Credentials) transport(rejected func()) credentials.TransportCredentials {
	return bufferedTLS{credentials.NewTLS(&tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{c.certificate},
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // The check below replaces that of chains and host names.
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !bytes.Equal(state.PeerCertificates[0].Raw, c.certificate.Certificate[0]) {
				rejected()
				return ErrCredentials
			}
			return nil
		},
	})}
}

// mismatch says how to give a peer these credentials.
func (c *Credentials) mismatch() error {
	if c.path == "" {
		return fmt.Errorf("%w; these were made for one run, and only the processes that it starts have them", ErrCredentials)
	}
	return fmt.Errorf("%w; copy %s over that machine's %s (on Linux in ~/.config/settle) with scp -p, and restart its worker",
		ErrCredentials, c.path, CredentialsFile)
}
