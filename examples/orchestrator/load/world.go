package main

import (
	"fmt"
	"math/rand"
	"strconv"
	"sync/atomic"
)

// Agents and tasks are generated around shared topics. Tasks of one topic have a cosine near 0.5.
const topics, taskKinds, skillKinds = 64, 16384, 8192

// One agent in 100 has the tag "scarce", and one task in 16 needs it, so that they fill up.
const scarceAgents, scarceTasks = 100, 16

type world struct {
	daemon         *daemon
	ledger         ledger
	skills, bodies []string // as JSON, made in advance so that the driver stays light
	serial         atomic.Int64
}

func newWorld(d *daemon, dimension int) *world {
	random := rand.New(rand.NewSource(1))
	centres := make([]float64, topics*dimension)
	for i := range centres {
		centres[i] = random.NormFloat64()
	}
	embedding := func() string {
		text, first := []byte("["), random.Intn(topics)*dimension
		for _, centre := range centres[first : first+dimension] {
			text = append(strconv.AppendFloat(text, (centre+random.NormFloat64())/32, 'g', 5, 32), ',')
		}
		return string(text[:len(text)-1]) + "]"
	}
	w := &world{daemon: d, ledger: ledger{accounts: map[int]*account{}}}
	for len(w.skills) < skillKinds {
		w.skills = append(w.skills, embedding())
	}
	for kind := 0; kind < taskKinds; kind++ {
		require := ""
		if needsScarce(kind) {
			require = `"scarce"`
		}
		w.bodies = append(w.bodies, fmt.Sprintf(`{"embedding":%s,"features":[%.3f,%.3f],"require":[%s]}`,
			embedding(), random.Float64(), random.Float64(), require))
	}
	return w
}

func (w *world) newID() int { return int(w.serial.Add(1)) }

// A task's id says its kind, and so its body. Tasks of one kind are duplicates.
func (w *world) newTask(kind int) int { return w.newID()*taskKinds + kind }
func kindOf(task int) int             { return task % taskKinds }
func needsScarce(kind int) bool       { return kind%scarceTasks == 0 }
