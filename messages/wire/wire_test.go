package wire_test

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/changes"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/tensor"
)

const part = 7

// filled returns one of each message that travels, with no exported field at zero.
func filled[T tensor.Float](t *testing.T) []messages.Message {
	all := []messages.Message{
		new(messages.Signal[T]), new(messages.Start[T]), new(messages.Done), new(messages.Poll), new(messages.Report),
		new(messages.Learn), new(messages.Inspect), new(messages.Assign), new(messages.State), new(messages.Sum[T]),
	}
	count := 1
	var fill func(name string, v reflect.Value)
	fill = func(name string, v reflect.Value) {
		count++
		switch kind := v.Kind(); {
		case name == "Lent", name == "Loan": // They stay in their process.
		case name == "Part":
			v.SetInt(part)
		case v.Type() == reflect.TypeFor[tensor.Rows]():
			v.Set(reflect.ValueOf(tensor.Rows{0, 1}))
		case kind == reflect.Struct && v.FieldByName("Stride").IsValid():
			fill("", v.FieldByName("Data"))
			v.FieldByName("Rows").SetInt(2)
			v.FieldByName("Cols").SetInt(1)
			v.FieldByName("Stride").SetInt(1)
		case kind == reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() {
					fill(field.Name, value)
				}
			}
			if piece, ok := v.Addr().Interface().(*messages.Piece); ok { // Its numbers are a node's, of the run's precision.
				piece.Data = []float64{float64(T(piece.Data[0])), float64(T(piece.Data[1]))}
			}
		case kind == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
			fill("", v.Index(0))
			fill("", v.Index(1))
		case kind == reflect.Bool:
			v.SetBool(true)
		case kind == reflect.String:
			v.SetString(name)
		case kind == reflect.Uint8: // an enumeration
			v.SetUint(1)
		case v.CanInt():
			v.SetInt(int64(count))
		case v.CanUint():
			v.SetUint(uint64(count))
		case v.CanFloat():
			v.SetFloat(float64(count) / 3)
		default:
			t.Fatalf("teach this test to fill %s, a %v", name, v.Type())
		}
	}
	for _, m := range all {
		fill("", reflect.ValueOf(m).Elem())
	}
	return all
}

func encode[T tensor.Float](t *testing.T, m messages.Message) []byte {
	var w wire.Writer
	if err := wire.Write[T](&w, &pb.Envelope{Part: part}, m); err != nil {
		t.Fatal(err)
	}
	return w.Take()
}

func decode[T tensor.Float](frame []byte) (messages.Message, error) {
	r, _, err := wire.Next(frame)
	if err != nil {
		return nil, err
	}
	if r.GetSignal() != nil && r.GetSignal().Block.GetRows() < 1000 {
		s := new(messages.Signal[T])
		return s, wire.ReadSignal(r, s)
	}
	if r.GetSum() != nil {
		s := new(messages.Sum[T])
		return s, wire.ReadSum(r, s)
	}
	return wire.Read[T](r)
}

func carriesEveryField[T tensor.Float](t *testing.T) {
	for _, want := range filled[T](t) {
		if got, err := decode[T](encode[T](t, want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%T arrived as\n%+v, %v; want\n%+v", want, got, err, want)
		}
	}
}

func TestEveryFieldIsCarried(t *testing.T) {
	carriesEveryField[float32](t)
	carriesEveryField[float64](t)
}

func TestEveryMessageHasAForm(t *testing.T) {
	known := []string{"Reading", "Timeout"} // They stay in their host.
	for _, m := range filled[float32](t) {
		name, _, _ := bytes.Cut([]byte(reflect.TypeOf(m).Elem().Name()), []byte("["))
		known = append(known, string(name))
	}
	var found []string
	paths, _ := filepath.Glob("../*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				for inner := range ast.Preorder(spec.Type) {
					if name, ok := inner.(*ast.Ident); ok && name.Name == "Tag" {
						found = append(found, spec.Name.Name)
					}
				}
			}
		}
	}
	slices.Sort(known)
	if slices.Sort(found); !slices.Equal(found, known) {
		t.Errorf("the messages are %v, but the wire form knows %v", found, known)
	}
}

func TestASignalCarriesOnlyItsRows(t *testing.T) {
	whole := tensor.New[float32](100, 300)
	whole.Row(41)[205] = 3
	frame := encode[float32](t, &messages.Signal[float32]{Rows: tensor.Rows{3, 41}, Block: whole.Columns(200, 50)})
	if extra := len(frame) - 2*50*4; extra > 40 {
		t.Errorf("the frame has %d bytes beside the two rows", extra)
	}
	got, err := decode[float32](frame)
	if err != nil || got.(*messages.Signal[float32]).Block.Row(41)[5] != 3 {
		t.Errorf("the row did not arrive: %v", err)
	}
}

func TestACodeTravelsAloneAndMustFitItsBlock(t *testing.T) {
	told, actual := tensor.New[float32](100, 50), tensor.New[float32](100, 50)
	actual.Row(41)[5] = 3
	s := &messages.Signal[float32]{Rows: tensor.Rows{41}, Block: actual}
	s.SetCode(new(changes.Coder[float32]).Append(nil, 1, s.Rows, &told, &actual, changes.Grain{Bits: 2}))
	frame := encode[float32](t, s)
	got, err := decode[float32](frame)
	if err != nil || !bytes.Equal(got.(*messages.Signal[float32]).Code(), s.Code()) || len(frame) > s.Bytes() {
		t.Errorf("%d bytes arrived in %d as %+v, %v", s.Bytes(), len(frame), got, err)
	}
	s.Block.Resize(41, 50)
	if _, err := decode[float32](encode[float32](t, s)); err == nil {
		t.Error("a row beyond the block was accepted")
	}
}

func TestDamagedRecordsNeverPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, m := range filled[float32](t) {
		frame := encode[float32](t, m)
		for cut := range frame {
			if _, err := decode[float32](frame[:cut]); err == nil {
				t.Errorf("%T was accepted with %d of %d bytes", m, cut, len(frame))
			}
		}
		for range 2000 {
			damaged := slices.Clone(frame)
			damaged[rng.IntN(len(frame))], damaged[rng.IntN(len(frame))] = byte(rng.Uint32()), byte(rng.Uint32())
			_, _ = decode[float32](damaged)
		}
	}
}
