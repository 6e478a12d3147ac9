package schema

import (
	"os"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"

	"github.com/varodb/varo/sql/value"
)

// systemInfo is the "system" of INFO FOR ROOT. Memory is what the Go runtime
// holds, and cpu_usage its share in percent since the server started.
func systemInfo() value.Value {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/cpu/classes/total:cpu-seconds"},
		{Name: "/cpu/classes/idle:cpu-seconds"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	usage := 0.0
	if total := samples[3].Value.Float64(); total > 0 {
		usage = 100 * (1 - samples[4].Value.Float64()/total)
	}
	return object{
		"available_parallelism": value.Int(int64(runtime.GOMAXPROCS(0))),
		"cpu_usage":             value.Float(usage),
		"load_average":          array(loadAverage(), value.Float),
		"memory_allocated":      value.Int(bytes(0)),
		"memory_usage":          value.Int(bytes(1) - bytes(2)),
		"physical_cores":        value.Int(int64(runtime.NumCPU())),
	}.value()
}

// loadAverage is over 1, 5 and 15 minutes, and zero on a system without /proc.
func loadAverage() []float64 {
	load := make([]float64, 3)
	text, _ := os.ReadFile("/proc/loadavg")
	if fields := strings.Fields(string(text)); len(fields) >= len(load) {
		for i := range load {
			load[i], _ = strconv.ParseFloat(fields[i], 64)
		}
	}
	return load
}
