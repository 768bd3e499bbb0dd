package donegate

// Pair is a header, a variable, or a helper file with its text.
type Pair struct{ Name, Value string }

// Request is one hop of HTTP.
type Request struct {
	Method  string
	URL     string
	Headers []Pair
	Body    []byte
	// False has the host receive the response's body and drop it.
	KeepBody bool
	// A PEM file of further roots to trust. It needs the read grant.
	CAFile *string
}

// Response has its headers' names in lower case, and its body decompressed.
type Response struct {
	Status  uint16
	Headers []Pair
	Body    []byte
}

// Get is a GET that keeps the response's body.
func Get(url string) Request { return Request{Method: "GET", URL: url, KeepBody: true} }

// Send makes one hop, under the http grant. A redirect is returned, not followed.
func Send(request Request) (Response, error) { return ask[Response](httpSend, request) }

// SendAll sends several at once. Each has a response or an error, at its own index.
func SendAll(requests []Request) ([]Response, []error) {
	responses, errs := make([]Response, len(requests)), make([]error, len(requests))
	for index, answer := range receive[[]result[Response]](httpSendAll, requests) {
		responses[index], errs[index] = answer.get()
	}
	return responses, errs
}

// Allowed says whether [Send] may go to a URL. A no is not a denial.
func Allowed(url string) bool { return tell(httpAllowed, url)[0].Uint() != 0 }

//go:wasmimport donegate:probe/http@1.1.0 send
func httpSend(_, _, _, _, _, _, _, _, _, _, _, _, _ uint32)

//go:wasmimport donegate:probe/http@1.1.0 send-all
func httpSendAll(_, _, _ uint32)

//go:wasmimport donegate:probe/http@1.1.0 allowed
func httpAllowed(_, _ uint32) uint32
