// chain ROUNDS: two goroutines work under known callers, while the runtime's threads wait.
package main

import (
	"os"
	"strconv"
	"syscall"
)

var sum int

//go:noinline
func spin() {
	for i := 0; i < 3000000; i++ {
		sum += i
	}
}

//go:noinline
func nap() {
	syscall.Nanosleep(&syscall.Timespec{Nsec: 2000000}, nil)
}

//go:noinline
func work(rounds int) {
	for ; rounds > 0; rounds-- {
		spin()
		nap()
	}
}

//go:noinline
func second(rounds int, done chan bool) {
	work(rounds)
	done <- true
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	done := make(chan bool)
	go second(rounds, done)
	work(rounds)
	<-done
}
