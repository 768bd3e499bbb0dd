//go:build donegate_net_http

// `donegate probe build` sets the tag for a probe that imports net/http, which doubles its size.

package donegate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"
)

// Transport sends net/http's requests through the host, since a probe has no sockets. It is the default one.
type Transport struct{}

func init() {
	http.DefaultTransport = Transport{}
	usedSocket = func(err error) bool { return errors.As(err, new(*net.OpError)) }
}

// RoundTrip makes one hop.
func (Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	hop, err := hopOf(request)
	if err != nil {
		return nil, err
	}
	answer, err := Send(hop)
	if err != nil {
		return nil, err
	}
	if deadline, ok := request.Context().Deadline(); ok && time.Now().After(deadline) {
		return nil, context.DeadlineExceeded
	}
	headers := http.Header{}
	for _, header := range answer.Headers {
		headers.Add(header.Name, header.Value)
	}
	return &http.Response{
		Status:        fmt.Sprint(answer.Status, " ", http.StatusText(int(answer.Status))),
		StatusCode:    int(answer.Status),
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        headers,
		Body:          io.NopCloser(bytes.NewReader(answer.Body)),
		ContentLength: -1,
		Request:       request,
	}, nil
}

func hopOf(request *http.Request) (hop Request, err error) {
	url := *request.URL
	url.Fragment, url.User = "", nil
	hop = Request{Method: request.Method, URL: url.String(), KeepBody: true}
	if request.Host != "" && request.Host != url.Host {
		hop.Headers = []Pair{{"host", request.Host}}
	}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		for _, value := range request.Header[name] {
			if name != "Content-Length" {
				hop.Headers = append(hop.Headers, Pair{name, value})
			}
		}
	}
	if request.Body != nil {
		defer request.Body.Close()
		hop.Body, err = io.ReadAll(request.Body)
	}
	return hop, err
}
