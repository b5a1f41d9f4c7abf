package main

import (
	"sync"
	"time"
)

// The ledger is the driver's own account of who holds what. A task enters it after the reply that
// assigned it and leaves before its release is sent, so an agent truly holds at least this many.
type ledger struct {
	sync.Mutex
	accounts map[int]*account
	filled   int // assignments that took an agent's last unit
}

type account struct {
	held     int
	isScarce bool
	limits   []limit // its capacities, oldest first
}

// A limit may be in force from before its request is sent until the next one's reply.
type limit struct {
	capacity int
	until    time.Time // zero while it may still be
}

func (l *ledger) open(agent int, isScarce bool) {
	l.Lock()
	defer l.Unlock()
	l.accounts[agent] = &account{isScarce: isScarce}
}

// setCapacity has `request` tell the daemon. One agent's changes come one at a time.
func (l *ledger) setCapacity(agent, capacity int, request func()) {
	l.Lock()
	a := l.accounts[agent]
	for len(a.limits) > 1 && time.Since(a.limits[0].until) > 2*patience {
		a.limits = a.limits[1:]
	}
	a.limits = append(a.limits, limit{capacity: capacity})
	l.Unlock()
	request()
	l.Lock()
	defer l.Unlock()
	if n := len(a.limits); n > 1 {
		a.limits[n-2].until = time.Now()
	}
}

// hold records a task that was first sent at `sent`. The last of the agent's tasks to be assigned
// was assigned since then, while it held all the others, so they fit a capacity from that time.
func (l *ledger) hold(agent int, needsScarce bool, sent time.Time) {
	l.Lock()
	defer l.Unlock()
	a := l.accounts[agent]
	require(a != nil, "a task went to agent %d, which never registered", agent)
	require(a.isScarce || !needsScarce, "agent %d got a task whose tag it lacks", agent)
	capacity := 0
	for _, each := range a.limits {
		if (each.until.IsZero() || !each.until.Before(sent)) && each.capacity > capacity {
			capacity = each.capacity
		}
	}
	a.held++
	require(a.held <= capacity, "agent %d holds %d tasks, past its capacity of %d",
		agent, a.held, capacity)
	if a.held == capacity {
		l.filled++
	}
}

func (l *ledger) release(agent int) {
	l.Lock()
	defer l.Unlock()
	l.accounts[agent].held--
}

func (l *ledger) held(agent int) int {
	l.Lock()
	defer l.Unlock()
	return l.accounts[agent].held
}
