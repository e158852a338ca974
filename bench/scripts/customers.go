// customers URL: fetches it for ever, over eight connections.
package main

import (
	"io"
	"net/http"
	"os"
)

func main() {
	for i := 0; i < 8; i++ {
		go func() {
			client := http.Client{Transport: &http.Transport{}}
			for {
				if reply, failure := client.Get(os.Args[1]); failure == nil {
					io.Copy(io.Discard, reply.Body)
					reply.Body.Close()
				}
			}
		}()
	}
	select {}
}
