// Starts the orchestrator, loads it, checks every reply against its own ledger, and stops it.
//
//	go run . -seconds 10 -- ../orchestrator --port 0
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand"
	"os"
	"sort"
	"sync"
	"sync/atomic"
	"time"
)

var (
	agents    = flag.Int("agents", 4462, "agents on the roster")
	running   = flag.Int("running", 4096, "tasks that are kept running")
	dimension = flag.Int("dimension", 384, "of embeddings, as the daemon was told")
	clients   = flag.Int("clients", 64, "connections, each with one request at a time")
	seconds   = flag.Float64("seconds", 10, "of load, after the first tasks are running")
	untilEOF  = flag.Bool("until-eof", false, "also go on until standard input ends")
	growth    = flag.Float64("growth", 0, "fail if the daemon's memory grows by more MiB; 0 for no limit")
)

func require(holds bool, format string, arguments ...any) {
	if !holds {
		log.Fatalf(format, arguments...)
	}
}

func check(err error) { require(err == nil, "%v", err) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func together(all []*client, work func(index int, c *client)) {
	var group sync.WaitGroup
	for index, c := range all {
		group.Add(1)
		go func(index int, c *client) {
			defer group.Done()
			work(index, c)
		}(index, c)
	}
	group.Wait()
}

func quantile(values []float64, share float64) float64 {
	require(len(values) > 0, "the run was too short to measure")
	sort.Float64s(values)
	return math.Round(values[int(share*float64(len(values)-1))]*1000) / 1000
}

// watchMemory gives the daemon's median resident size in each fifth of the time.
func watchMemory(d *daemon, began time.Time, length time.Duration) (fifths []float64) {
	const samples = 21
	for len(fifths) < 5 {
		var sizes []float64
		for len(sizes) < samples {
			time.Sleep(time.Until(began.Add(length / (5 * samples) * time.Duration(len(fifths)*samples+len(sizes)))))
			sizes = append(sizes, d.residentMiB())
		}
		fifths = append(fifths, quantile(sizes, 0.5))
	}
	return fifths
}

func load(all []*client, began time.Time, length time.Duration) {
	var isOver atomic.Bool
	go func() {
		if *untilEOF {
			must(io.Copy(io.Discard, os.Stdin))
		}
		time.Sleep(time.Until(began.Add(length)))
		isOver.Store(true)
	}()
	together(all, func(_ int, c *client) {
		c.latencies = nil
		for !isOver.Load() {
			c.turn(*running / len(all))
		}
	})
}

// audit holds the daemon's totals, and then each agent, to what the clients saw.
func audit(all []*client) {
	together(all, func(_ int, c *client) { c.audit() })
	var enrolled, held, assigned int
	for _, c := range all {
		enrolled += len(c.agents) + len(c.leaving)
		held += len(c.running)
		assigned += c.counts["assigned"]
	}
	for name, seen := range map[string]int{
		"orchestrator_agents":               enrolled,
		"orchestrator_running_tasks":        held,
		"orchestrator_assigned_tasks_total": assigned,
		"orchestrator_released_tasks_total": assigned - held,
	} {
		value := all[0].metric(name)
		require(value == seen, "%s is %d, but the clients count %d", name, value, seen)
	}
}

func report(all []*client, took time.Duration, memory []float64) {
	counts, devices := map[string]int{"agents filled": all[0].ledger.filled}, map[string]int{}
	var latencies []float64
	for _, c := range all {
		for name, count := range c.counts {
			counts[name] += count
		}
		for name, count := range c.devices {
			devices[name] += count
		}
		for _, latency := range c.latencies {
			latencies = append(latencies, latency.Seconds()*1000)
		}
	}
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{
		"clients":          len(all),
		"tasks_per_second": math.Round(float64(len(latencies)) / took.Seconds()),
		"p50_ms":           quantile(latencies, 0.5),
		"p99_ms":           quantile(latencies, 0.99),
		"resident_mib":     memory,
		"counts":           counts,
		"devices":          devices,
	}))
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("load: ")
	flag.Parse()
	require(flag.NArg() > 0, "usage: load [OPTION...] -- ORCHESTRATOR [OPTION...]; see -help")
	require(*clients > 0 && *clients <= *agents && *running <= *agents && *dimension >= 64,
		"it takes a client, an agent for each client and each running task, and 64 dimensions")
	w := newWorld(startDaemon(flag.Args()), *dimension)
	all := make([]*client, *clients)
	for i := range all {
		all[i] = &client{world: w, connection: connection{address: w.daemon.address},
			random: rand.New(rand.NewSource(int64(i))),
			tally:  tally{counts: map[string]int{}, devices: map[string]int{}}}
	}
	together(all, func(index int, c *client) {
		for n := index; n < *agents; n += len(all) {
			c.agents = append(c.agents, c.register(n%scarceAgents == 0))
		}
	})
	together(all, func(_ int, c *client) {
		for len(c.running) < *running/len(all) {
			c.submit()
		}
	})

	fmt.Println("loading", w.daemon.address)
	began, length := time.Now(), time.Duration(*seconds*float64(time.Second))
	watched := make(chan []float64)
	go func() { watched <- watchMemory(w.daemon, began, length) }()
	load(all, began, length)
	took, memory := time.Since(began), <-watched

	audit(all)
	together(all, func(_ int, c *client) {
		for len(c.running) > 0 {
			c.finishOldest()
		}
	})
	audit(all)
	w.daemon.stop()
	report(all, took, memory)
	// The first fifth is left for pools and caches to fill.
	require(*growth == 0 || memory[4]-memory[1] <= *growth, "the daemon's memory grew: %v MiB", memory)
}
