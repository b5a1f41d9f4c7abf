package main

// Go may hand C a pointer to its own memory, unless that memory holds further Go pointers. Trivet's
// structs point to arrays, so these two functions fill them in on the C side. The library keeps no
// pointer, and puts its message in the caller's trivet_error, whichever thread a goroutine is on.

/*
#cgo pkg-config: trivet
#include <trivet/trivet.h>

static trivet_status add_agent(trivet_roster *roster, trivet_id id, const float *skill,
                               size_t dimension, size_t capacity, trivet_error *error) {
    trivet_agent agent;
    trivet_agent_init(&agent, sizeof agent);
    agent.id = id;
    agent.vectors = trivet_matrix_of(skill, 1, dimension);
    agent.capacity = capacity;
    return trivet_roster_insert(roster, &agent, 1, error);
}

static trivet_status route(trivet_roster *roster, trivet_id id, const float *vector,
                           size_t dimension, bool hold, trivet_id *agent, float *score,
                           trivet_outcome *outcome, trivet_error *error) {
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = 1;
    tasks.ids = &id;
    tasks.vectors = trivet_matrix_of(vector, 1, dimension);
    trivet_results results;
    trivet_results_init(&results, sizeof results);
    results.ids = agent;
    results.scores = score;
    results.outcomes = outcome;
    return hold ? trivet_roster_assign(roster, &tasks, NULL, NULL, &results, error)
                : trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, error);
}
*/
import "C"

import "errors"

// A Router is a roster of agents. Any number of goroutines may use it at once.
type Router struct {
	runtime *C.trivet_runtime
	roster  *C.trivet_roster
}

// A Pick has an agent and a score if its outcome is "ok".
type Pick struct {
	Outcome string
	Agent   uint64
	Score   float32
}

func errorOf(status C.trivet_status, detail *C.trivet_error) error {
	if status == C.TRIVET_OK {
		return nil
	}
	return errors.New(C.GoString(&detail.message[0]))
}

func floats(vector []float32) *C.float {
	if len(vector) == 0 {
		return nil
	}
	return (*C.float)(&vector[0])
}

// NewRouter makes an empty roster on the best device.
func NewRouter(dimension int) (*Router, error) {
	var router Router
	var detail C.trivet_error
	status := C.trivet_runtime_create(nil, &router.runtime, &detail)
	if status == C.TRIVET_OK {
		status = C.trivet_roster_create(router.runtime, C.size_t(dimension), nil, &router.roster, &detail)
	}
	if err := errorOf(status, &detail); err != nil {
		router.Close()
		return nil, err
	}
	return &router, nil
}

// Close must come after every other call has returned.
func (r *Router) Close() {
	C.trivet_roster_destroy(r.roster)
	C.trivet_runtime_destroy(r.runtime)
	*r = Router{}
}

// Add inserts an agent that can hold `capacity` tasks at once.
func (r *Router) Add(agent uint64, skill []float32, capacity int) error {
	var detail C.trivet_error
	return errorOf(C.add_agent(r.roster, C.trivet_id(agent), floats(skill), C.size_t(len(skill)),
		C.size_t(capacity), &detail), &detail)
}

// Route finds the best free agent for a task. With hold, the task takes a unit of its capacity.
func (r *Router) Route(task uint64, vector []float32, hold bool) (Pick, error) {
	var agent C.trivet_id
	var score C.float
	var outcome C.trivet_outcome
	var detail C.trivet_error
	status := C.route(r.roster, C.trivet_id(task), floats(vector), C.size_t(len(vector)),
		C.bool(hold), &agent, &score, &outcome, &detail)
	if err := errorOf(status, &detail); err != nil {
		return Pick{}, err
	}
	return Pick{C.GoString(C.trivet_outcome_name(outcome)), uint64(agent), float32(score)}, nil
}
