package main

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart's measures, in pixels. A step is one doubling of the ratio.
const (
	chartLabels, chartStep, chartRow, chartMargin = 470, 56, 14, 44
	// The axis runs from a quarter to 32 times.
	fewestDoublings, mostDoublings = -2, 5
)

// chart draws Varo's rate over the first peer's as SVG, a bar for each workload.
func (t table) chart(suites []*suite) string {
	type bar struct {
		label     string
		doublings float64
	}
	var bars []bar
	for _, s := range suites {
		for _, w := range s.workloads {
			if ours, theirs := t.varo.results[w], t.peers[0].results[w]; ours != nil && theirs != nil && ours.completed() && theirs.completed() {
				bars = append(bars, bar{s.name + ": " + w.label(), math.Log2(ours.rate / theirs.rate)})
			}
		}
	}
	slices.SortFunc(bars, func(a, b bar) int { return cmp.Compare(b.doublings, a.doublings) })
	x := func(doublings float64) float64 {
		return chartLabels + chartStep*(min(max(doublings, fewestDoublings), mostDoublings)-fewestDoublings)
	}
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	bottom := chartMargin + chartRow*len(bars)
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="sans-serif" font-size="11">`, x(mostDoublings)+chartMargin, bottom+chartRow)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="%.0f" y="16" font-weight="bold">Varo on %s ÷ %s</text>`, x(0), t.store, html.EscapeString(t.peers[0].title))
	for step := float64(fewestDoublings); step <= mostDoublings; step++ {
		draw(`<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%[1].0f" y="%[4]d" text-anchor="middle">%g×</text>`, x(step), chartMargin-4, bottom, chartMargin-8, math.Exp2(step))
	}
	for i, b := range bars {
		y, colour := chartMargin+chartRow*i, "#2a6fb0"
		if b.doublings < 0 {
			colour = "#c8502a"
		}
		from, to := x(min(b.doublings, 0)), x(max(b.doublings, 0))
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, chartLabels-8, y+10, html.EscapeString(b.label))
		draw(`<rect x="%.0f" y="%d" width="%.0f" height="%d" fill="%s"/><text x="%.0f" y="%d">%.1f</text>`, from, y+1, to-from, chartRow-3, colour, to+4, y+10, math.Exp2(b.doublings))
	}
	return svg.String() + "</svg>\n"
}
