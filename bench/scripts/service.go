// service SECONDS IDLERS: goroutines wait in six ways and time themselves, beside so many idle ones.
// service serve IDLERS: an HTTP server with Go's profiler, which prints its port.
package main

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"strconv"
	"sync"
	"time"
)

var (
	shelf           sync.Mutex
	parcels, chutes = make(chan int), make(chan int)
	never           = make(chan int)
)

func pause(milliseconds float64) {
	time.Sleep(time.Duration(rand.ExpFloat64() * milliseconds * float64(time.Millisecond)))
}

func takeShelf()              { shelf.Lock() }
func awaitParcel()            { <-parcels }
func handOver()               { chutes <- 1 }
func nap()                    { pause(8) }
func fetchReply(far net.Conn) { far.Read(make([]byte, 1)) }
func awaitJob()               { <-never }

func choose() {
	select {
	case <-never:
	case <-time.After(6 * time.Millisecond):
	}
}

func forever(work func()) {
	for {
		work()
	}
}

func timeWaits(seconds float64, listener net.Listener) {
	var books sync.Mutex
	var workers sync.WaitGroup
	truth := map[string]float64{}
	timed := func(name string, wait func()) {
		start := time.Now()
		wait()
		took := time.Since(start).Seconds()
		books.Lock()
		truth[name] += took
		books.Unlock()
	}
	go forever(func() { pause(3); parcels <- 1 })
	go forever(func() { pause(2); <-chutes })
	for i := 0; i < 16; i++ {
		far, _ := net.Dial("tcp", listener.Addr().String())
		near, _ := listener.Accept()
		go forever(func() { near.Read(make([]byte, 1)); pause(10); near.Write([]byte{1}) })
		workers.Add(1)
		go func() {
			for start := time.Now(); time.Since(start).Seconds() < seconds; {
				timed("takeShelf", takeShelf)
				pause(4)
				shelf.Unlock()
				timed("awaitParcel", awaitParcel)
				timed("handOver", handOver)
				timed("nap", nap)
				timed("choose", choose)
				far.Write([]byte{1})
				timed("fetchReply", func() { fetchReply(far) })
			}
			workers.Done()
		}()
	}
	workers.Wait()
	for name, seconds := range truth {
		fmt.Println("truth main."+name, seconds)
	}
}

func listOrders(reply http.ResponseWriter, _ *http.Request) {
	orders := make([]map[string]int, 50)
	for i := range orders {
		orders[i] = map[string]int{"id": i, "cents": 100 * i}
	}
	json.NewEncoder(reply).Encode(orders)
}

func main() {
	idlers, _ := strconv.Atoi(os.Args[2])
	for i := 0; i < idlers; i++ {
		go awaitJob()
	}
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	if seconds, failure := strconv.ParseFloat(os.Args[1], 64); failure == nil {
		timeWaits(seconds, listener)
		return
	}
	http.HandleFunc("/", listOrders)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	http.Serve(listener, nil)
}
