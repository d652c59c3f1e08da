package helm

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"
	"unicode/utf8"
)

// Draws are the values that a component's charts make at random or read off the
// clock. Each is drawn once, by Helm's own function, and then recalled by its key.
//
// Keys are stored in clusters, so a change to their form would rotate passwords.
type Draws struct {
	// Known has the earlier values as JSON. If it is nil nothing is drawn, and
	// each value is a stand-in that anyone could work out.
	Known map[string]string
	// Secret reads a live Secret, so that a password which is there already is kept.
	Secret func(namespace, name string) (map[string][]byte, error)
	// Used has the values that went into the output.
	Used map[string]string
	// Made is set once a chart has asked for any.
	Made bool
}

var (
	// A password is known by where it lands, as a chart's lookup would find it, so it
	// survives a new length, a moved template, and other draws that come or go.
	passwords = []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "uuidv4", "genPrivateKey"}
	// The rest are known by their arguments: a certificate for other names is another certificate.
	derived = []string{
		"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey", "buildCustomCert",
		"bcrypt", "htpasswd", "encryptAES", "shuffle", "randInt", "ago", "durationRound", "now",
	}
)

const (
	maxDrawn = 1 << 20 // characters in one value
	// A shorter text could be found by chance.
	recognizable = 6
)

// A drawing serves one run of a chart's templates.
type drawing struct {
	namespace, release, chart string
	draws                     *Draws     // nil in the first run
	places                    [][]string // the keys of each password, in the order of the calls
	passwords                 []string   // as given out
	calls                     map[string]int
	made                      bool
}

// next prepares the second run from what the first made of its stand-ins.
func (d *drawing) next(objects []Object, draws *Draws) (*drawing, error) {
	places, taken := make([][]string, len(d.passwords)), map[string]int{}
	objects = slices.Clone(objects)
	slices.SortStableFunc(objects, func(a, b Object) int { return rank(a) - rank(b) })
	var failed error
	for _, o := range objects {
		eachText(o.Object, "", func(path, text string) {
			stored := text
			if strings.HasPrefix(path, ".stringData.") {
				stored = base64.StdEncoding.EncodeToString([]byte(text))
			}
			path = strings.Replace(path, ".stringData.", ".data.", 1)
			lower := strings.ToLower(withDecoded(text))
			for i, password := range d.passwords {
				if len(password) >= recognizable && strings.Contains(lower, strings.ToLower(password)) {
					place := fmt.Sprintf("%s %s/%s %s", d.release, o.GetKind(), o.GetName(), path)
					key := fmt.Sprint(place, " ", taken[place])
					places[i] = append(places[i], key)
					taken[place]++
					if field, ok := strings.CutPrefix(path, ".data."); ok && o.GetKind() == "Secret" {
						if times, whole := encodings(stored, password); whole {
							failed = cmp.Or(failed, draws.adopt(key, cmp.Or(o.GetNamespace(), d.namespace), o.GetName(), field, times))
						}
					}
				}
			}
		})
	}
	return &drawing{release: d.release, chart: d.chart, draws: draws, places: places}, failed
}

// adopt takes a password from the Secret that it would overwrite. A database
// that Helm installed, or whose inventory is lost, knows no other. The chart will
// encode it so many times on its way into data.
func (d *Draws) adopt(key, namespace, name, field string, times int) error {
	if d.Secret == nil || d.Known[key] != "" {
		return nil
	}
	data, err := d.Secret(namespace, name)
	value := base64.StdEncoding.EncodeToString(data[field])
	for range times {
		value = decoded(value)
	}
	if value != "" && utf8.ValidString(value) {
		d.Known[key] = encode(value)
	}
	return err
}

// rank lets a Secret's value win, should two passwords become one.
func rank(o Object) int {
	if o.GetKind() == "Secret" {
		return 0
	}
	return 1
}

// keys returns those of the next call of a function.
func (d *drawing) keys(name string, args []any) []string {
	if n := len(d.passwords); slices.Contains(passwords, name) && n < len(d.places) && len(d.places[n]) > 0 {
		return d.places[n]
	}
	encoded, _ := json.Marshal(args)
	call := fmt.Sprintf("%s %s %s %.12x", d.release, d.chart, name, sha256.Sum256(encoded))
	if d.calls == nil {
		d.calls = map[string]int{}
	}
	if name != "now" {
		d.calls[call]++
	}
	return []string{fmt.Sprint(call, " ", d.calls[call])}
}

// draw returns a call's result as JSON. Like Helm's functions, it may panic.
func (d *drawing) draw(name string, in []reflect.Value) string {
	args := make([]any, len(in))
	for i := range in {
		args[i] = in[i].Interface()
	}
	if strings.HasPrefix(name, "rand") && name != "randInt" && (in[0].Int() < 0 || in[0].Int() > maxDrawn) {
		panic(fmt.Errorf("its length is not between 0 and %d", maxDrawn))
	}
	keys := d.keys(name, args)
	if d.draws == nil || d.draws.Known == nil {
		return encode(standIn(name, args, keys[0]))
	}
	var value string
	for _, key := range keys {
		value = cmp.Or(value, d.draws.Used[key], d.draws.Known[key])
	}
	if value == "" {
		out := reflect.ValueOf(stock[name]).Call(in)
		if len(out) > 1 && !out[1].IsNil() {
			panic(out[1].Interface())
		}
		value = encode(out[0].Interface())
	}
	for _, key := range keys {
		d.draws.Used[key] = value
	}
	return value
}

func encode[T any](value T) string {
	encoded, _ := json.Marshal(value) // a text, a number, a time or a pair of texts
	return string(encoded)
}

// standIn has the shape of a function's result, and depends on the key alone.
func standIn(name string, args []any, key string) any {
	noise := func(n int) []byte { return sha3.SumSHAKE128([]byte(key), n) }
	spell := func(alphabet string) string {
		text := noise(args[0].(int))
		for i, b := range text {
			text[i] = alphabet[int(b)%len(alphabet)]
		}
		return string(text)
	}
	word := fmt.Sprintf("stand-in-%x", noise(8))
	switch {
	case name == "randNumeric":
		return spell("0123456789")
	case name == "randBytes":
		return base64.StdEncoding.EncodeToString(noise(args[0].(int)))
	case name == "randInt", name == "shuffle":
		return args[0]
	case strings.HasPrefix(name, "rand"):
		return spell("abcdefghijklmnopqrstuvwxyz")
	case name == "uuidv4":
		b := noise(16)
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	case name == "now":
		return time.Unix(1e9, 0).UTC() // Its unixEpoch, which may end a name, is as long as today's.
	case name == "ago", name == "durationRound":
		return "0s"
	case name == "htpasswd":
		return fmt.Sprint(args[0], ":", word)
	case strings.HasPrefix(name, "gen") && name != "genPrivateKey", name == "buildCustomCert":
		return certificate{word + "-certificate", word + "-key"}
	}
	return word
}

type certificate struct{ Cert, Key string }

// functions replace all of Helm's that could differ from one run to the next.
func (d *drawing) functions() template.FuncMap {
	functions := template.FuncMap{}
	for _, name := range slices.Concat(passwords, derived) {
		// The result's type may be private to the library, and its other functions take only that.
		signature := reflect.TypeOf(stock[name])
		functions[name] = reflect.MakeFunc(signature, func(in []reflect.Value) []reflect.Value {
			d.made = true
			result := reflect.New(signature.Out(0))
			if json.Unmarshal([]byte(d.draw(name, in)), result.Interface()) != nil {
				panic("the value that the cluster keeps for it is damaged")
			}
			if slices.Contains(passwords, name) {
				d.passwords = append(d.passwords, result.Elem().String())
			}
			return []reflect.Value{result.Elem(), reflect.Zero(reflect.TypeFor[error]())}[:signature.NumOut()]
		}).Interface()
	}
	drawNow := functions["now"].(func() time.Time)
	maps.Copy(functions, steady(func() time.Time { return drawNow().UTC() }))
	return functions
}

// Aged reports whether a drawn value is a certificate past the middle of its life.
func Aged(value string, now time.Time) bool {
	var pair certificate
	_ = json.Unmarshal([]byte(value), &pair) // Another kind of value leaves it empty.
	block, _ := pem.Decode([]byte(pair.Cert))
	if block == nil {
		return false
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	return err == nil && now.Sub(cert.NotBefore) > cert.NotAfter.Sub(now)
}
