// goroutines IDLERS: parks goroutines in every way, and prints Go's own dump and then "ready".
// It ends with its input.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"
)

type shelf struct {
	mutex sync.Mutex
	books sync.RWMutex
}

func (s *shelf) take() { s.mutex.Lock() }
func (s *shelf) read() { s.books.RLock() }

func receive[T any](parcels chan T) T { return <-parcels }
func send(parcels chan int)           { parcels <- 1 }
func doze()                           { time.Sleep(time.Hour) }
func join(group *sync.WaitGroup)      { group.Wait() }
func listen(pipe *os.File)            { pipe.Read(make([]byte, 1)) }

func choose(a, b chan int) {
	select {
	case <-a:
	case <-b:
	}
}

//go:noinline
func descend(depth int, bottom func()) {
	if depth > 0 {
		descend(depth-1, bottom)
	} else {
		bottom()
	}
}

func start(count int, work func()) {
	for i := 0; i < count; i++ {
		go work()
	}
}

func main() {
	debug.SetGCPercent(-1)
	idlers, _ := strconv.Atoi(os.Args[1])
	var s shelf
	var group sync.WaitGroup
	empty, full := make(chan int), make(chan int)
	reader, writer, _ := os.Pipe()
	s.mutex.Lock()
	s.books.Lock()
	group.Add(1)
	start(7, func() { s.take() })
	start(2, func() { s.read() })
	start(idlers, func() { receive(empty) })
	start(3, func() { send(full) })
	start(4, func() { choose(empty, empty) })
	start(2, func() { doze() })
	start(1, func() { descend(20, doze) })
	start(1, func() { join(&group) })
	start(1, func() { listen(reader) })

	dump, room := "[runnable", make([]byte, 1<<24)
	for strings.Contains(dump, "[runnable") || strings.Contains(dump, "[syscall") {
		time.Sleep(time.Millisecond)
		dump = string(room[:runtime.Stack(room, true)])
	}
	os.Stdout.WriteString(dump + "ready\n")
	os.Stdin.Read(room)
	writer.Close()
}
