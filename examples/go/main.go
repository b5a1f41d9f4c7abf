// Routes tasks from many goroutines through cgo, and checks the answers.
//
// With Trivet installed where pkg-config finds it: go run .
package main

import (
	"fmt"
	"log"
	"math/rand"
	"strings"
	"sync"
)

const dimension, agents, capacity, tasks, goroutines = 384, 1000, 3, 4000, 64

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func randomVectors(count int) [][]float32 {
	vectors := make([][]float32, count)
	for i := range vectors {
		vectors[i] = make([]float32, dimension)
		for j := range vectors[i] {
			vectors[i][j] = float32(rand.NormFloat64())
		}
	}
	return vectors
}

// routeAll shares the tasks among `workers` goroutines.
func routeAll(router *Router, vectors [][]float32, workers int, hold bool) []Pick {
	picks := make([]Pick, len(vectors))
	var group sync.WaitGroup
	for worker := 0; worker < workers; worker++ {
		group.Add(1)
		go func(first int) {
			defer group.Done()
			for task := first; task < len(vectors); task += workers {
				picks[task] = must(router.Route(uint64(task), vectors[task], hold))
			}
			// Each goroutine gets the message of its own mistake.
			length := first + 100
			_, err := router.Route(0, vectors[0][:length], false)
			if err == nil || !strings.Contains(err.Error(), fmt.Sprint(length)) {
				log.Fatalf("a vector of %d numbers gave the error %v", length, err)
			}
		}(worker)
	}
	group.Wait()
	return picks
}

func main() {
	router := must(NewRouter(dimension))
	defer router.Close()
	for agent, skill := range randomVectors(agents) {
		if err := router.Add(uint64(agent), skill, capacity); err != nil {
			log.Fatal(err)
		}
	}
	vectors := randomVectors(tasks)

	alone := routeAll(router, vectors, 1, false)
	for task, pick := range routeAll(router, vectors, goroutines, false) {
		if pick.Outcome != "ok" || pick != alone[task] {
			log.Fatalf("task %d got %v, but %v from one goroutine", task, pick, alone[task])
		}
	}
	fmt.Printf("%d goroutines scored %d tasks exactly as one did\n", goroutines, tasks)

	// Who gets which agent now depends on who comes first, but every agent must end up just full.
	var held [agents]int
	for task, pick := range routeAll(router, vectors, goroutines, true) {
		if pick.Outcome == "ok" {
			held[pick.Agent]++
		} else if pick.Outcome != "all_busy" {
			log.Fatalf("task %d got %v", task, pick)
		}
	}
	for agent, count := range held {
		if count != capacity {
			log.Fatalf("agent %d holds %d tasks, and its capacity is %d", agent, count, capacity)
		}
	}
	fmt.Printf("they then filled each of %d agents to its capacity of %d\n", agents, capacity)
}
