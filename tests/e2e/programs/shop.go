// shop: an HTTP server whose requests wait for a mutex, beside unrelated work. It prints its port,
// and ends with its input.
package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

var shelf sync.Mutex

func takeShelf(reply http.ResponseWriter, _ *http.Request) {
	shelf.Lock()
	time.Sleep(20 * time.Millisecond)
	shelf.Unlock()
	fmt.Fprintln(reply, "taken")
}

func sweepFloor() {
	for {
		for start := time.Now(); time.Since(start) < time.Millisecond; {
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func awaitJobs(jobs chan int) {
	for range jobs {
	}
}

func main() {
	for i := 0; i < 50; i++ {
		go awaitJobs(make(chan int))
	}
	go sweepFloor()
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go http.Serve(listener, http.HandlerFunc(takeShelf))
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	os.Stdin.Read(make([]byte, 1))
}
