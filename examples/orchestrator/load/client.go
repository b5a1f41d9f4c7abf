package main

import (
	"fmt"
	"math/rand"
	"time"
)

// A client looks after some of the agents, and keeps some tasks running, over one connection.
type client struct {
	*world
	connection
	random  *rand.Rand
	agents  []agent
	leaving []int  // agents that are draining
	running []task // oldest first
	tally
}

type agent struct {
	id       int
	isScarce bool
}

type task struct {
	id   int
	pick reply
}

type tally struct {
	counts    map[string]int
	devices   map[string]int
	latencies []time.Duration // of each new task
}

func (c *client) oneIn(n int) bool { return c.random.Intn(n) == 0 }

func (c *client) skill() string { return c.skills[c.random.Intn(len(c.skills))] }

func (c *client) register(isScarce bool) agent {
	id, capacity, tag := c.newID(), 1+c.random.Intn(4), "common"
	if isScarce {
		tag = "scarce"
	}
	c.ledger.open(id, isScarce)
	c.ledger.setCapacity(id, capacity, func() {
		c.do("PUT", "agents", id, fmt.Sprintf(`{"embedding":%s,"tags":[%q],"capacity":%d,"success":%.2f}`,
			c.skill(), tag, capacity, c.random.Float64()))
	})
	return agent{id, isScarce}
}

// dismiss asks an agent to leave, and asks again later if it still holds tasks.
func (c *client) dismiss(id int) {
	var r reply
	c.ledger.setCapacity(id, 0, func() { r = c.ask("DELETE", "agents", id, "") })
	if r.Status == "draining" {
		c.leaving = append(c.leaving, id)
		return
	}
	require(r.Status == "ok", "agent %d could not leave: %s %s", id, r.Status, r.Message)
	require(c.ledger.held(id) == 0, "agent %d left, and its tasks are lost", id)
	c.counts["agents left"]++
}

func (c *client) changeAgent() {
	a := &c.agents[c.random.Intn(len(c.agents))]
	c.counts["agent changes"]++
	switch c.random.Intn(20) {
	case 0:
		c.dismiss(a.id)
		*a = c.register(a.isScarce)
	case 1:
		c.do("PATCH", "agents", a.id, `{"embedding":`+c.skill()+`}`)
	case 2, 3:
		capacity := 1 + c.random.Intn(4)
		c.ledger.setCapacity(a.id, capacity, func() {
			c.do("PATCH", "agents", a.id, fmt.Sprintf(`{"capacity":%d}`, capacity))
		})
	default:
		c.do("PATCH", "agents", a.id, fmt.Sprintf(`{"load":%.2f}`, c.random.Float64()))
	}
	if len(c.leaving) > 0 && c.oneIn(4) {
		id := c.leaving[0]
		c.leaving = c.leaving[1:]
		c.dismiss(id)
	}
}

func (c *client) submit() {
	kind, isTwin := c.random.Intn(taskKinds), len(c.running) > 0 && c.oneIn(50)
	if isTwin {
		kind = kindOf(c.running[0].id)
	}
	id, sent := c.newTask(kind), time.Now()
	// Hanging up leaves the client not knowing whether the task was assigned, so it asks again. A
	// scarce task is spared, as it could be refused and then assigned by the request that was dropped.
	hungUp := !needsScarce(kind) && c.oneIn(500)
	if hungUp {
		c.send("PUT", fmt.Sprint("/tasks/", id), c.bodies[kind])
		c.close()
		c.counts["hang-ups"]++
	}
	pick := c.ask("PUT", "tasks", id, c.bodies[kind])
	c.latencies = append(c.latencies, time.Since(sent))
	if pick.Status == "all_busy" && needsScarce(kind) {
		c.counts["all busy"]++
		return
	}
	require(pick.Status == "ok", "task %d: %s %s", id, pick.Status, pick.Message)
	require(hungUp || !pick.Replayed, "the new task %d was assigned already", id)
	require(len(pick.Forecast) > 0, "task %d has no forecast", id)
	c.ledger.hold(pick.Agent, needsScarce(kind), sent)
	c.running = append(c.running, task{id, pick})
	c.counts["assigned"]++
	if !pick.Replayed {
		c.devices[pick.Device]++
	}
	if twin := pick.Duplicate; twin != nil {
		require(twin.Task != id && kindOf(twin.Task) == kind, "task %d is not like %d", id, twin.Task)
		c.counts["flagged"]++
	}
	require(!isTwin || pick.Duplicate != nil, "task %d was not flagged", id)
}

// repeat sends a running task again, which must change nothing.
func (c *client) repeat() {
	t := c.running[c.random.Intn(len(c.running))]
	again := c.do("PUT", "tasks", t.id, c.bodies[kindOf(t.id)])
	require(again.Replayed && again.Agent == t.pick.Agent && again.Score == t.pick.Score,
		"task %d was assigned twice: %+v, then %+v", t.id, t.pick, again)
	require(fmt.Sprint(again.Forecast) == fmt.Sprint(t.pick.Forecast), "task %d has two forecasts", t.id)
	c.counts["repeats"]++
}

func (c *client) finishOldest() {
	t := c.running[0]
	c.running = c.running[1:]
	c.ledger.release(t.pick.Agent)
	require(c.do("DELETE", "tasks", t.id, "").Released, "task %d was lost", t.id)
	if c.oneIn(100) {
		require(!c.do("DELETE", "tasks", t.id, "").Released, "task %d was held twice", t.id)
	}
}

// turn is one task's share of the load.
func (c *client) turn(mostRunning int) {
	c.submit()
	if len(c.running) > mostRunning {
		c.finishOldest()
	}
	if len(c.running) > 0 && c.oneIn(100) {
		c.repeat()
	}
	if c.oneIn(10) {
		c.changeAgent()
	}
}

// audit compares the daemon's account of each agent with the ledger's. No task may be under way.
func (c *client) audit() {
	ids := append([]int{}, c.leaving...)
	for _, a := range c.agents {
		ids = append(ids, a.id)
	}
	for _, id := range ids {
		held := c.do("GET", "agents", id, "").Held
		require(held == c.ledger.held(id), "agent %d holds %d tasks, but was given %d",
			id, held, c.ledger.held(id))
	}
}
