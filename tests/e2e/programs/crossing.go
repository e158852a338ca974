// crossing: keeps leaving its goroutines' stacks for the system stack, until its input ends.
package main

/*
#include <unistd.h>
__attribute__((noinline)) static void c_grind(void) { for (volatile int i = 0; i < 3000000; i++) {} }
__attribute__((noinline)) static int c_rest(void) { for (;;) pause(); }
*/
import "C"

import (
	"os"
	"runtime"
	"time"
)

func grind() { C.c_grind() }
func rest()  { C.c_rest() }

func readClock() {
	for i := 0; i < 100000; i++ {
		time.Now()
	}
}

func takeStock() {
	var stats runtime.MemStats
	for i := 0; i < 200; i++ {
		runtime.ReadMemStats(&stats)
	}
}

func work() {
	for {
		grind()
		readClock()
		takeStock()
		time.Sleep(10 * time.Millisecond)
	}
}

func main() {
	go rest()
	go work()
	os.Stdout.WriteString("ready\n")
	os.Stdin.Read(make([]byte, 1))
}
