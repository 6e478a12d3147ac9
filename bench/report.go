package main

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// table sets Varo on one store beside its peers.
type table struct {
	store string
	varo  *column // Nil if it was not measured.
	peers []*column
}

const (
	absent       = "–"
	targetRecall = 0.95
)

func (t table) markdown(suites []*suite) string {
	columns, compared := t.peers, []*column(nil)
	if t.varo != nil {
		columns, compared = append([]*column{t.varo}, t.peers...), t.peers
	}
	if len(columns) == 0 {
		return ""
	}
	var out, notes strings.Builder
	line := func(label string, cell, ratio func(*column) string) {
		cells := []string{label}
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		for _, c := range compared {
			cells = append(cells, ratio(c))
		}
		fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | "))
	}
	always := func(s string) func(*column) string { return func(*column) string { return s } }
	mean := func(label string, workloads []*workload) {
		line(label, always(""), func(peer *column) string { return t.ratio(peer, workloads) })
	}

	fmt.Fprintf(&out, "## %s\n\nRequests a second (p50 / p99 in ms).\n\n", t.store)
	line("Workload", func(c *column) string { return c.title }, func(c *column) string { return "Varo ÷ " + c.title })
	line("---", always("--:"), always("--:"))
	var all []*workload
	for _, s := range suites {
		line("**"+s.title+"**", func(c *column) string {
			if c.isEmpty {
				return ""
			}
			return fmt.Sprintf("loads in %.1f s", c.loadTimes[s.name].Seconds())
		}, always(""))
		for _, w := range s.workloads {
			label := w.label()
			line(label, func(c *column) string {
				if note := c.results[w].note(); note != "" {
					fmt.Fprintf(&notes, "- %s, %s: %s\n", c.title, label, note)
				}
				return c.results[w].cell()
			}, func(peer *column) string { return t.ratio(peer, []*workload{w}) })
		}
		if len(s.workloads) > 1 && len(compared) > 0 {
			mean("*geometric mean*", s.workloads)
		}
		all = append(all, s.workloads...)
	}
	if len(suites) > 1 && len(compared) > 0 {
		mean("**Geometric mean of all**", all)
	}
	line("Peak memory", func(c *column) string {
		if c.peakBytes == 0 {
			return absent
		}
		return fmt.Sprintf("%d MiB", c.peakBytes>>20)
	}, always(""))
	return out.String() + "\n" + notes.String() + "\n"
}

// ratio is the geometric mean of Varo's rate over peer's, on those of workloads
// that both completed. It says so when a failure left some out.
func (t table) ratio(peer *column, workloads []*workload) string {
	var logSum float64
	var compared, applicable int
	for _, w := range workloads {
		ours, theirs := t.varo.results[w], peer.results[w]
		if ours == nil || theirs == nil {
			continue
		}
		applicable++
		if ours.completed() && theirs.completed() {
			logSum += math.Log(ours.rate / theirs.rate)
			compared++
		}
	}
	if compared == 0 {
		return absent
	}
	text := fmt.Sprintf("%.2f", math.Exp(logSum/float64(compared)))
	if compared < applicable {
		text += fmt.Sprintf(" (%d of %d)", compared, applicable)
	}
	return text
}

func (r *result) completed() bool { return r.err == nil && r.succeeded > 0 }

func (r *result) cell() string {
	if r == nil {
		return absent
	}
	if !r.completed() {
		return "**failed**"
	}
	ms := func(d time.Duration) string { return figure(d.Seconds() * 1000) }
	text := fmt.Sprintf("%s (%s / %s)", figure(r.rate), ms(r.p50), ms(r.p99))
	if r.recall > 0 {
		text += fmt.Sprintf(", recall %.3f", r.recall)
	}
	if r.failed > 0 {
		text += fmt.Sprintf(", **%.2g%% fail**", 100*float64(r.failed)/float64(r.failed+r.succeeded))
	}
	return text
}

func (r *result) note() string {
	switch {
	case r == nil:
	case r.err != nil:
		return strings.ReplaceAll(r.err.Error(), "\n", " ")
	case r.failed > 0:
		return fmt.Sprintf("%d of %d requests failed, the first with: %v", r.failed, r.failed+r.succeeded, r.firstFailure)
	case r.recall > 0 && r.recall < targetRecall:
		return fmt.Sprintf("recall is below %.2f", targetRecall)
	}
	return ""
}

// figure writes x with the decimals that its size calls for.
func figure(x float64) string {
	switch {
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	case x >= 1:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}
