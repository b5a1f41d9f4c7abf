package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A request with no reply in this time counts as lost.
const patience = 2 * time.Minute

type daemon struct {
	command *exec.Cmd
	address string
}

// startDaemon returns once the command has printed where it listens.
func startDaemon(words []string) *daemon {
	command := exec.Command(words[0], words[1:]...)
	command.Stderr = os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output := must(command.StdoutPipe())
	check(command.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require(err == nil, "the daemon did not start")
	return &daemon{command, strings.TrimPrefix(strings.TrimSpace(line), "http://")}
}

func (d *daemon) stop() {
	check(d.command.Process.Signal(syscall.SIGTERM))
	time.AfterFunc(patience, func() { log.Fatal("the daemon did not stop on SIGTERM") })
	err := d.command.Wait()
	require(err == nil, "on SIGTERM, the daemon ended with %v", err)
}

func (d *daemon) residentMiB() float64 {
	var all, resident int
	must(fmt.Sscan(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/statm", d.command.Process.Pid)))),
		&all, &resident))
	return float64(resident*os.Getpagesize()) / (1 << 20)
}

// A connection makes one request at a time, and never repeats one by itself as http.Client may.
type connection struct {
	address string
	socket  net.Conn
	reader  *bufio.Reader
	usedAt  time.Time
}

type reply struct {
	Status, Message, Device string
	Agent, Held, Capacity   int
	Score                   float32
	Replayed, Released      bool
	Forecast                []float32
	Duplicate               *struct{ Task int }
}

func (c *connection) close() {
	if c.socket != nil {
		c.socket.Close()
		c.socket = nil
	}
}

func (c *connection) send(method, path, body string) {
	if time.Since(c.usedAt) > 30*time.Second { // before the daemon closes it as idle
		c.close()
	}
	if c.socket == nil {
		c.socket = must(net.Dial("tcp", c.address))
		c.reader = bufio.NewReader(c.socket)
	}
	c.usedAt = time.Now()
	check(c.socket.SetDeadline(c.usedAt.Add(patience)))
	must(fmt.Fprintf(c.socket, "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s",
		method, path, c.address, len(body), body))
}

func (c *connection) fetch(method, path, body string) []byte {
	c.send(method, path, body)
	response, err := http.ReadResponse(c.reader, nil)
	require(err == nil, "%s %s got no reply: %v", method, path, err)
	return must(io.ReadAll(response.Body))
}

// ask repeats a request that the daemon turned away untouched.
func (c *connection) ask(method, kind string, id int, body string) reply {
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		var r reply
		check(json.Unmarshal(c.fetch(method, "/"+kind+"/"+strconv.Itoa(id), body), &r))
		if r.Status != "busy" && r.Status != "in_progress" || time.Since(began) > patience {
			return r
		}
	}
}

func (c *connection) do(method, kind string, id int, body string) reply {
	r := c.ask(method, kind, id, body)
	require(r.Status == "ok", "%s /%s/%d: %s %s", method, kind, id, r.Status, r.Message)
	return r
}

func (c *connection) metric(name string) int {
	_, rest, found := bytes.Cut(c.fetch("GET", "/metrics", ""), []byte("\n"+name+" "))
	require(found, "/metrics has no %s", name)
	var value int
	must(fmt.Sscan(string(rest), &value))
	return value
}
